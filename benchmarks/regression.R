# A table's random-intercept models, as the paper's tools fit them. Run by regression.py.
# Arguments: the CSVs to read and write, the family, three prior scales, the outcome and the terms.
suppressPackageStartupMessages(library(brms))
args <- commandArgs(trailingOnly = TRUE)
data <- read.csv(args[1])
family <- args[3]
outcome <- args[7]
terms <- args[-(1:7)]
cauchy <- sprintf("cauchy(0, %s)", args[6])
priors <- set_prior(sprintf("normal(0, %s)", args[4]), class = "b", coef = "Intercept") +
  set_prior(sprintf("normal(0, %s)", args[5]), class = "b") +
  set_prior(cauchy, class = "sd")
if (family == "gaussian") priors <- priors + set_prior(cauchy, class = "sigma")
cpu <- function() sum(proc.time()[c(1, 2, 4, 5)])

set.seed(1)
rows <- lapply(c("nothing", terms), function(without) {
  # Without `0 + Intercept` brms centres the predictors, which changes the intercept's prior.
  right <- c("0", "Intercept", setdiff(terms, without), "(1 | participant)")
  start <- cpu()
  compiled <- brm(reformulate(right, outcome), data, family, prior = priors, chains = 0,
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
write.csv(do.call(rbind, rows), args[2], row.names = FALSE)
