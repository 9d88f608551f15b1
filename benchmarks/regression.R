# The four random-intercept models, as the paper's tools fit them. Run by regression.py.
# Arguments: the table to read, and the CSV to write.
suppressPackageStartupMessages(library(brms))
paths <- commandArgs(trailingOnly = TRUE)
data <- read.csv(paths[1])
terms <- c("passive", "quadratic", "horizon_z")
priors <- prior(normal(0, 100), class = "b") +
  prior(cauchy(0, 100), class = "sd") +
  prior(cauchy(0, 100), class = "sigma")
cpu <- function() sum(proc.time()[c(1, 2, 4, 5)])

set.seed(1)
rows <- lapply(c("nothing", terms), function(without) {
  # Without `0 + Intercept` brms centres the predictors, which changes the intercept's prior.
  right <- c("0", "Intercept", setdiff(terms, without), "(1 | participant)")
  start <- cpu()
  compiled <- brm(reformulate(right, "abs_error"), data, prior = priors, chains = 0,
                  save_pars = save_pars(all = TRUE))
  ready <- cpu()
  fit <- update(compiled, chains = 4, warmup = 1000, iter = 6000, cores = 1, seed = 1,
                refresh = 0, recompile = FALSE, save_pars = save_pars(all = TRUE))
  sampled <- cpu()
  evidence <- bridge_sampler(fit, silent = TRUE)$logml
  message("brms has fitted the model without ", without)
  data.frame(without, evidence, compile = ready - start, sample = sampled - ready,
             bridge = cpu() - sampled)
})
write.csv(do.call(rbind, rows), paths[2], row.names = FALSE)
