# Usage: Rscript spatstat.R FOLDER SIDE RADIUS
# Writes the small patterns to FOLDER, and fits them and FOLDER/large.csv. Each line of output is a
# name, the seconds of the fit and of its errors, the estimates and the errors.
suppressPackageStartupMessages(library(spatstat))
words <- commandArgs(trailingOnly = TRUE)
setwd(words[1])
set.seed(1)

report <- function(name, fit) {
  fitting <- system.time(invisible(capture.output(force(fit))))[["elapsed"]]
  errors <- system.time(covariance <- vcov(fit))[["elapsed"]]
  cat(name, fitting, errors, coef(fit), sqrt(diag(covariance)), "\n")
}

for (name in c("swedishpines", "redwood")) {
  write.csv(coords(get(name)), paste0(name, ".csv"), row.names = FALSE)
}
report("swedishpines", ppm(swedishpines ~ 1, Strauss(7), improve.type = "ho"))
report("redwood", ppm(redwood ~ 1, Geyer(0.05, 2), improve.type = "ho"))
large <- as.ppp(read.csv("large.csv"), square(as.numeric(words[2])))
report("large", ppm(large ~ 1, Strauss(as.numeric(words[3])), method = "logi"))
