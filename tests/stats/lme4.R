# Fits the jobs in a JSON file with lmerTest, and prints the results as JSON.
suppressMessages({library(lmerTest); library(jsonlite)})
if (Sys.setlocale("LC_COLLATE", "C") == "") stop("no C locale")
tight <- lmerControl(optimizer = "bobyqa", optCtrl = list(rhoend = 1e-8, maxfun = 1e5), calc.derivs = FALSE)

reflected <- function(factor) {
  flat <- diag(factor) < 1e-4
  factor[, flat] <- -factor[, flat]
  diag(factor)[flat] <- 0.01
  factor[lower.tri(factor, diag = TRUE)]
}

fit_one <- function(job) {
  rows <- read.csv(job$table, stringsAsFactors = TRUE)
  options(contrasts = c(if (job$sum_coding) "contr.sum" else "contr.treatment", "contr.poly"))
  formula <- as.formula(job$formula)
  from <- function(start) {
    suppressWarnings(suppressMessages(lmer(formula, rows, REML = job$reml, control = tight, start = start)))
  }
  model <- from(NULL)
  if (isSingular(model)) {
    # lme4 can stop on its bound, short of an optimum that has covariances of the other sign.
    again <- from(list(theta = unname(unlist(lapply(getME(model, "Tlist"), reflected)))))
    if (logLik(again) > logLik(model)) model <- again
  }
  table <- coef(summary(model))
  list(
    n = nobs(model), deviance = -2 * as.numeric(logLik(model)), aic = AIC(model), bic = BIC(model),
    singular = isSingular(model), names = I(rownames(table)), coefficients = unname(table),
    variances = I(as.data.frame(VarCorr(model))$vcov), modes = as.data.frame(ranef(model, condVar = FALSE)),
    fitted = I(unname(head(fitted(model), 50)))
  )
}
cat(toJSON(lapply(fromJSON(commandArgs(TRUE), simplifyVector = FALSE), fit_one), digits = NA, auto_unbox = TRUE))
