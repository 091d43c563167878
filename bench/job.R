# Usage: Rscript job.R CSV FIRST CALL
# Reads CSV as `rows`, evaluates FIRST once, and prints the least seconds that CALL takes.
library(nce)
words <- commandArgs(trailingOnly = TRUE)
rows <- read.csv(words[1])
options(warn = -1)
invisible(eval(parse(text = words[2])))
call <- parse(text = words[3])
times <- numeric()
while (sum(times) < 1.5 && length(times) < 20) {
  start <- Sys.time()
  eval(call)
  times <- c(times, as.numeric(Sys.time() - start, units = "secs"))
}
cat(min(times))
