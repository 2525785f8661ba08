# Prints the least time that lme4 takes to fit a table with a formula, with its defaults, and the deviance.
suppressMessages(library(lme4))
arguments <- commandArgs(TRUE)
rows <- read.csv(arguments[1])
times <- c()
while (sum(times) < 2) {
  start <- Sys.time()
  model <- suppressWarnings(suppressMessages(lmer(as.formula(arguments[2]), rows, REML = FALSE)))
  times <- c(times, as.numeric(Sys.time() - start, units = "secs"))
}
cat(min(times), format(deviance(model), digits = 15))
