gamma_fit <- function(x, ...) {
  nce(~ (a - 1) * log(x) - b * x, x, params = c(a = 1, b = 1), domain = "positive", ...)
}

poisson_fit <- function(linear, data, ...) {
  nce(~ y * eta - lfactorial(y), data, linear = linear, domain = "count", se = "hessian", ...)
}

# The levels are not in sorted order, one is unused, and some values are missing.
pupils <- function(n = 400) {
  set.seed(1)
  data <- data.frame(
    hours.read = runif(n, 1, 3), ill = runif(n) < 0.3, days = sample(5:9, n, TRUE),
    track = factor(sample(c("low", "mid", "high"), n, TRUE), c("low", "mid", "high", "none")),
    town = sample(c("b", "a", "c"), n, TRUE), year = sample(2020:2022, n, TRUE)
  )
  data$y <- rpois(n, exp(0.4 * data$hours.read + 0.3 * data$ill - 0.5 * (data$track == "high")))
  data$hours.read[3] <- data$track[5] <- data$y[8] <- NA
  data
}
