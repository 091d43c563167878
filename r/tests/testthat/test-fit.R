test_that("a gamma density agrees with fitdistr", {
  set.seed(1)
  x <- rgamma(500, 3, 2)
  peer <- suppressWarnings(MASS::fitdistr(x, "gamma"))
  fit <- gamma_fit(x, se = "hessian")
  expect_equal(unname(coef(fit)), unname(coef(peer)), tolerance = 1e-3)
  expect_equal(unname(vcov(fit)), unname(vcov(peer)), tolerance = 1e-2)
  expect_equal(c(AIC(fit), BIC(fit)), c(AIC(peer), BIC(peer)), tolerance = 1e-6)
  expect_equal(unname(predict(fit, 1:3)), dgamma(1:3, coef(fit)[1], coef(fit)[2], log = TRUE),
               tolerance = 1e-4)
  drawn <- simulate(fit, 2, seed = 1, n = 2000)
  expect_gt(ks.test(drawn$sim_2, "pgamma", coef(fit)[1], coef(fit)[2])$p.value, 1e-3)
  expect_output(print(summary(fit)), "log Z")
})

test_that("a function is a log density, and its errors pass through", {
  set.seed(1)
  x <- rnorm(300, 2, 3)
  fit <- nce(function(x, p) -((x - p[1]) / p[2])^2 / 2, x, params = list(p = c(0, 1)))
  expect_equal(abs(unname(coef(fit))), c(mean(x), sqrt(mean((x - mean(x))^2))), tolerance = 1e-3)
  expect_equal(unname(predict(fit, 1)), dnorm(1, coef(fit)[1], abs(coef(fit)[[2]]), log = TRUE),
               tolerance = 1e-3, ignore_attr = TRUE)
  failing <- function(x, a) stop(errorCondition("mine", class = "own"))
  expect_error(nce(failing, x, params = c(a = 1)), class = "own")
  expect_error(nce(function(x, a) a, x, params = c(a = 1)), "1 values", class = "nce_usage_error")
})

test_that("Poisson regressions agree with glm", {
  data <- pupils()
  sides <- c(
    "hours.read * track + ill + town", "log(hours.read) + offset(log(days))", "1", ".",
    "splines::ns(days, 2) + factor(year) + offset(log(days))", "0 + track + ordered(year)",
    "ill + track:hours.read", "I(log(days, 2)) + as.numeric(track) + relevel(factor(town), 'b')"
  )
  for (side in sides) {
    fit <- suppressWarnings(poisson_fit(as.formula(paste("eta ~", side)), data))
    peer <- glm(as.formula(paste("y ~", side)), poisson, data, na.action = na.exclude)
    expect_equal(unname(coef(fit)), unname(coef(peer)), tolerance = 1e-4, info = side)
    expect_equal(unname(confint(fit)), unname(confint.default(peer)), tolerance = 1e-3)
    expect_equal(c(AIC(fit), nobs(fit)), c(AIC(peer), nobs(peer)), tolerance = 1e-6)
    new <- data[c(1:4, match("b", data$town)), names(data) != "y"]
    expect_equal(predict(fit, new), predict(peer, new, "response"), tolerance = 1e-4)
  }
})

test_that("a logistic regression takes the second level as 1", {
  data <- na.omit(pupils())
  data$mark <- factor(ifelse(data$y > 2, "high", "low"), c("low", "high"))
  fit <- nce(~ mark * eta, data, linear = eta ~ hours.read + ill, domain = "binary")
  peer <- glm(mark ~ hours.read + ill, binomial, data)
  expect_equal(unname(coef(fit)), unname(coef(peer)), tolerance = 1e-4)
  expect_equal(fitted(fit), fitted(peer), tolerance = 1e-4)
  drawn <- simulate(fit, 20, seed = 1)
  expect_identical(levels(drawn$sim_1), c("low", "high"))
  expect_equal(mean(unlist(drawn) == "high"), mean(data$mark == "high"), tolerance = 0.06)
})

test_that("a lone new row finds its level, whatever the order of the levels", {
  y <- c(rep(1:3, 20), rep(5:7, 20))
  for (levels in list(c("yes", "no"), c("1", "2"), c("1", "0"), c("TRUE", "FALSE"))) {
    data <- data.frame(y = y, s = gl(2, 60, labels = levels))
    by_hand <- nce(~ y * (a + b * s) - lfactorial(y), data, c(a = 0, b = 0), "count", given = "s",
                   check = FALSE)
    for (fit in list(by_hand, poisson_fit(eta ~ s, data, check = FALSE))) {
      means <- vapply(levels, function(s) predict(fit, data.frame(s = s)), 0)
      expect_equal(unname(means), c(2, 6), tolerance = 1e-4, info = toString(levels))
    }
  }
  data <- data.frame(y = y, s = factor(rep(c(3, 1, 2, 2), each = 30), c(3, 1, 2)))
  fit <- poisson_fit(eta ~ s, data, check = FALSE)
  expect_equal(unname(predict(fit, data.frame(s = 3:1))), c(2, 6, 2), tolerance = 1e-4)
  data <- data.frame(y = y, s = rep(c("maybe", "no", "yes", "yes"), each = 30))
  fit <- poisson_fit(eta ~ s, data, check = FALSE)
  expect_equal(unname(predict(fit, data.frame(s = "yes"))), 6, tolerance = 1e-4)
})

test_that("a factor's own contrasts are kept, and its columns take no other's name", {
  data <- na.omit(pupils())
  data$q <- factor(data$year - 2019)
  contrasts(data$q) <- contr.sum(3)
  data$q2 <- data$days
  expect_equal(unname(coef(poisson_fit(eta ~ q + q2, data))),
               unname(coef(glm(y ~ q + q2, poisson, data))), tolerance = 1e-4)
})

test_that("update, anova, residuals and broom work", {
  data <- na.omit(pupils())
  small <- nce(~ y * eta - lgamma(y + 1), data, linear = eta ~ ill, domain = "count",
               weights = days, se = "hessian")
  large <- update(small, . ~ . + track)
  peer <- glm(y ~ ill + track, poisson, data, weights = days)
  expect_equal(anova(small, large)$Chisq[2], anova(peer)$Deviance[3], tolerance = 1e-4)
  b <- coef(peer)[3:4]
  expect_equal(anova(large)["eta[track]", "Wald"], c(b %*% solve(vcov(peer)[3:4, 3:4], b)),
               tolerance = 1e-3)
  expect_error(anova(small, update(large, data = data[-1, ])), class = "nce_input_error")
  expect_gt(cor(residuals(large), residuals(peer, "pearson") / sqrt(data$days)), 0.9)
  ends <- predict(large, data[1:2, ], interval = "prediction")
  expect_equal(ends[, "upr"], qpois(0.975, ends[, "fit"]))
  expect_equal(generics::tidy(large, conf.int = TRUE)$conf.low, unname(confint.default(peer)[, 1]),
               tolerance = 1e-3)
  expect_equal(generics::glance(large)$logLik, c(logLik(peer)), tolerance = 1e-6)
})

test_that("a graph is a weight matrix", {
  set.seed(1)
  data <- data.frame(a = runif(2000) < 0.5, c = runif(2000) < 0.5)
  data$b <- xor(data$a, runif(2000) < 0.2)
  fit <- nce("ising", data, lasso = "auto")
  counts <- table(data$a, data$b)
  expected <- matrix(0, 3, 3, dimnames = list(names(data), names(data)))
  expected["a", "b"] <- expected["b", "a"] <- sum(log(counts) * c(1, -1, -1, 1)) / 4
  expect_equal(nce_graph(fit), expected, tolerance = 0.01)
  drawn <- simulate(fit, seed = 1)$sim_1
  expect_type(drawn$a, "logical")
  expect_equal(mean(drawn$a == drawn$b), 0.8, tolerance = 0.05)
})

test_that("warnings and errors are conditions", {
  expect_warning(gamma_fit(c(NA, qgamma(1:99 / 100, 2))), "missing", class = "nce_warning")
  expect_error(gamma_fit(-5:5), class = "nce_input_error")
  expect_error(nce(y ~ x, data.frame(x = 1, y = 1)), "linear = ", class = "nce_usage_error")
  expect_error(nce("gaussian", faithful, k = -1), class = "nce_usage_error")
  expect_error(read_nce(tempfile()), class = "nce_file_error")
})

test_that("every row of the table of options is an argument, which messages name as R does", {
  set.seed(1)
  x <- rnorm(400, 2, 3)
  noise <- data.frame(x = rnorm(4e4, 2, 5))
  noise$q <- dnorm(noise$x, 2, 5, log = TRUE)
  own <- nce("gaussian", data.frame(x, q = dnorm(x, 2, 5, log = TRUE)), noise_rows = noise,
             noise_log_density = "q")
  expect_equal(coef(own)[[1]], mean(x), tolerance = 0.05)
  expect_equal(coef(nce("gaussian", x, noise = nce("gaussian", x)))[[1]], mean(x), tolerance = 0.05)
  expect_error(nce("gaussian", x, steps = 2), "takes no steps")
  expect_error(nce("gaussian", x, leapfrogs = 0.5), "`leapfrogs` takes a whole number")
  expect_error(nce("gaussian", x, colour = 1), "no argument colour")
  expect_error(nce_cluster(matrix(x, 100), 2, rank = "some"), "`rank` takes")
})

test_that("a formula takes sums, arrays and named parts", {
  set.seed(1)
  i <- 7 # which must not stand in for the index
  rows <- data.frame(a = rnorm(300, 5), b = rnorm(300))
  rows$b <- rows$b + rows$a
  fit <- nce(~ {
    z[i] <- x[i] - m[i]
    -sum(i, j, P[i, j] * z[i] * z[j]) / 2
  }, rows, vector = "x", params = list("m[x]" = 0, "P[x,x]" = "spd"))
  precision <- solve(cov(rows) * 299 / 300)
  expect_named(coef(fit), c("m[a]", "m[b]", "P[a,a]", "P[a,b]", "P[b,b]"))
  expect_equal(unname(coef(fit)), unname(c(colMeans(rows), precision[-2])), tolerance = 1e-4)
})

test_that("a categorical response has probabilities", {
  fit <- nce(~ b[cyl, am], mtcars, params = "b[cyl,am]=0", given = "am")
  shares <- prop.table(table(mtcars$am, mtcars$cyl), 1)[mtcars$am + 1, ]
  expect_equal(c(as.matrix(predict(fit))), c(shares), tolerance = 1e-5)
})
