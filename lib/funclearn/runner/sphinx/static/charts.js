// Sliders for the charts of report/charts.py. Python computed every frame; this looks one up.

async function unpack(base64) {
  const bytes = Uint8Array.from(atob(base64), (letter) => letter.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

function rowsOf(columns) {
  const names = Object.keys(columns);
  const row = (_, at) => Object.fromEntries(names.map((name) => [name, columns[name][at]]));
  return columns[names[0]].map(row);
}

async function startChart(chart) {
  const [form, drawing, status] = chart.children;
  const { spec, frames } = await unpack(chart.dataset.content);
  const { view } = await vegaEmbed(drawing, spec, { renderer: "svg", actions: false });
  // The PDF below the chart was drawn with the sliders at their start, so only then is it offered.
  const pdf = chart.closest(".cell").nextElementSibling?.querySelector("a[download][href$='.pdf']");

  async function show() {
    let frame = 0;
    for (const slider of form.querySelectorAll("input")) {
      const stops = JSON.parse(slider.dataset.stops);
      frame = frame * stops.length + slider.valueAsNumber;
      slider.nextElementSibling.textContent = slider.ariaValueText = stops[slider.value];
    }
    const moved = [...form.querySelectorAll("input")].some((one) => one.value !== one.defaultValue);
    if (pdf) pdf.style.visibility = moved ? "hidden" : "";
    const [sentence, columns] = frames[frame];
    await view.data("frame", rowsOf(columns)).resize().runAsync();
    status.textContent = sentence;
  }

  form.addEventListener("input", show);
  form.addEventListener("reset", () => setTimeout(show)); // the sliders move after this event
  new ResizeObserver(() => view.width(drawing.clientWidth).runAsync()).observe(drawing);
  await show();
}

// Vega is large, so only a page with a chart loads it.
const vegaAddress = new URL("vega-embed.js", document.currentScript.src);
document.addEventListener("DOMContentLoaded", () => {
  const charts = document.querySelectorAll(".funclearn-chart");
  if (!charts.length) return;
  const onload = () => charts.forEach(startChart);
  document.head.append(Object.assign(document.createElement("script"), { src: vegaAddress, onload }));
});
