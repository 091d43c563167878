counts <- function(...) {
  nce(~ breaks * eta - lfactorial(breaks), warpbreaks, domain = "count", ...)
}

normal_fit <- function(data, linear, ...) {
  nce(~ -((y - eta) / s)^2 / 2, data, params = c(s = 1), linear = linear, ...)
}

clustered <- function(groups = 9) {
  set.seed(2)
  g <- rep(seq_len(groups), seq_len(groups) + 2)
  data <- data.frame(g = g, x = rexp(length(g)), arm = factor(g %% 3))
  data$y <- data$x + rnorm(groups)[g] + rnorm(length(g))
  data
}

test_that("errors, degrees of freedom and tests are those of clubSandwich", {
  skip_if_not_installed("clubSandwich")
  data <- clustered()
  peer <- lm(y ~ x + arm, data)
  for (groups in list(data$g, NULL)) {
    fit <- normal_fit(data, eta ~ x + arm, groups = groups, derive = "d=`eta[arm=1]`-`eta[arm=2]`")
    v <- clubSandwich::vcovCR(peer, if (is.null(groups)) seq_len(nrow(data)) else groups, "CR2")
    theirs <- clubSandwich::coef_test(peer, v)
    expect_equal(unname(vcov(fit)[1:4, 1:4]), unname(as.matrix(v)), tolerance = 1e-4)
    expect_equal(unname(summary(fit)$coefficients[1:4, 4]), theirs$p_Satt, tolerance = 1e-3)
    expect_equal(c(fit$entries$parameter_df)[1:4], theirs$df_Satt, tolerance = 1e-4)
    joint <- clubSandwich::Wald_test(peer, clubSandwich::constrain_zero(3:4), v)
    expect_equal(anova(fit)["eta[arm]", 3], joint$p_val, tolerance = 1e-3)
    gap <- clubSandwich::Wald_test(peer, clubSandwich::constrain_equal(3:4), v)
    expect_equal(c(fit$entries$derived_df), gap$df_denom, tolerance = 1e-4)
  }
})

test_that("a linear model has lm's prediction intervals and F test", {
  data <- clustered(4)
  fit <- normal_fit(data, eta ~ x + arm)
  new <- data.frame(x = c(1, 4, 40), arm = "1")
  expect_equal(
    predict(fit, new, interval = "prediction", level = 0.9),
    predict(lm(y ~ x + arm, data), new, interval = "prediction", level = 0.9),
    tolerance = 5e-3
  )
  expect_equal(
    drop1(fit, test = "Chisq")$`Pr(>Chi)`, drop1(lm(y ~ x + arm, data), test = "F")$`Pr(>F)`,
    tolerance = 1e-3
  )
})

test_that("a Poisson fit has the methods of glm", {
  fit <- counts(linear = eta ~ wool * tension, se = "hessian")
  peer <- glm(breaks ~ wool * tension, poisson, warpbreaks, epsilon = 1e-12)
  same <- function(f, ...) expect_equal(c(f(fit, ...)), c(f(peer, ...)), tolerance = 1e-4)
  for (f in list(deviance, df.residual, model.matrix, hatvalues, model.frame, extractAIC)) same(f)
  for (type in c("pearson", "deviance", "response")) same(residuals, type = type)
  for (type in c("link", "response")) {
    same(function(x) unlist(predict(x, warpbreaks[c(1, 50), ], type, se.fit = TRUE)[1:2]))
  }
  expect_equal(formula(fit), breaks ~ wool * tension, ignore_attr = TRUE)
  link <- predict(peer, warpbreaks[1, ], se.fit = TRUE)
  expect_equal(
    c(predict(fit, warpbreaks[1, ], interval = "confidence")),
    exp(link$fit + qnorm(c(0.5, 0.025, 0.975)) * link$se.fit),
    tolerance = 1e-4
  )
  additive <- update(fit, . ~ . - wool:tension)
  same_drop <- drop1(update(peer, . ~ . - wool:tension), test = "Chisq")[-2]
  expect_equal(c(drop1(additive, test = "Chisq")), c(same_drop), tolerance = 1e-4)
  added <- generics::augment(fit, se_fit = TRUE)
  expect_named(added, c(names(warpbreaks), ".fitted", ".se.fit", ".resid"))
  expect_equal(added$.fitted, unname(fitted(peer)), tolerance = 1e-5)
})

test_that("a mean with no link of R's has the delta method's error", {
  set.seed(3)
  data <- data.frame(x = rnorm(40), n = 30)
  data$y <- rbinom(40, 30, plogis(data$x))
  fit <- nce(~ y * eta - lfactorial(y) - lfactorial(n - y), data,
    linear = eta ~ x, given = "n", domain = "count", se = "hessian"
  )
  peer <- glm(cbind(y, n - y) ~ x, binomial, data)
  theirs <- predict(peer, type = "response", se.fit = TRUE)$se.fit
  expect_equal(predict(fit, se.fit = TRUE)$se.fit, 30 * theirs, tolerance = 1e-3)
  expect_equal(deviance(fit), deviance(peer), tolerance = 1e-5)
})

test_that("emmeans and sandwich agree with glm's", {
  skip_if_not_installed("emmeans")
  skip_if_not_installed("sandwich")
  data <- pupils()
  peer <- glm(y ~ log(hours.read) + ill + track + offset(log(days)), poisson, data, epsilon = 1e-12)
  linear <- eta ~ log(hours.read) + ill + track + offset(log(days))
  fit <- suppressWarnings(poisson_fit(linear, data))
  means <- function(x, ...) summary(emmeans::emmeans(x, "track", type = "response", ...))[-1]
  expect_equal(means(fit), means(peer), tolerance = 1e-4, ignore_attr = TRUE)
  pairs_of <- function(x) summary(pairs(emmeans::emmeans(x, "track")))$p.value
  expect_equal(pairs_of(fit), pairs_of(peer), tolerance = 1e-3)
  robust <- suppressWarnings(
    nce(~ y * eta - lfactorial(y), data, linear = linear, domain = "count")
  )
  theirs <- means(peer, vcov. = sandwich::vcovHC(peer, "HC2"))
  expect_equal(means(robust)$SE, theirs$SE, tolerance = 1e-3)
  expect_true(all(means(robust)$df > 50 & means(robust)$df < 400))
  grouped <- function(x) sandwich::vcovCL(x, 1:397 %% 9)
  for (f in list(sandwich::sandwich, sandwich::vcovHC, grouped)) {
    expect_equal(f(fit), f(peer), tolerance = 1e-4, ignore_attr = TRUE)
  }
})

test_that("emmeans has no mean for an empty cell", {
  skip_if_not_installed("emmeans")
  data <- warpbreaks[-(1:9), ]
  fit <- suppressWarnings(
    nce(~ breaks * eta - lfactorial(breaks), data, linear = eta ~ wool * tension, domain = "count")
  )
  means <- function(x) summary(emmeans::emmeans(x, ~ wool * tension))$emmean
  expect_equal(means(fit), means(glm(breaks ~ wool * tension, poisson, data)), tolerance = 1e-5)
})

test_that("censored fits are those of survreg", {
  skip_if_not_installed("survival")
  agrees <- function(fit, peer, own) {
    errors <- sqrt(diag(vcov(peer)))
    ours <- c(utils::head(coef(fit), -1), own(utils::tail(coef(fit), 1)))
    expect_lt(max(abs(ours - c(coef(peer), log(peer$scale))) / errors), 0.005)
    expect_equal(c(logLik(fit)), c(logLik(peer)), tolerance = 1e-6)
    expect_equal(sqrt(diag(vcov(fit)))[2], errors[2], tolerance = 1e-3, ignore_attr = TRUE)
  }
  lung <- survival::lung
  peer <- function(dist) {
    survival::survreg(survival::Surv(time, status) ~ age + sex, lung, dist = dist)
  }
  weibull <- nce(Surv(time, status) ~ (k - 1) * log(time) - (time * exp(-eta))^k, lung, c(k = 1),
    linear = eta ~ age + sex, domain = "positive", se = "hessian"
  )
  agrees(weibull, peer("weibull"), function(k) -log(k))
  lognormal <- nce(~ -((log(time) - eta) / s)^2 / 2 - log(time), lung, c(s = 1), "positive",
    linear = eta ~ age + sex, right_censored = status == 1, se = "hessian"
  )
  agrees(lognormal, peer("lognormal"), log)
  expect_equal(drop1(lognormal)$AIC, drop1(peer("lognormal"))$AIC, tolerance = 1e-6)
  data <- transform(survival::tobin, y = durable)
  tobit <- survival::survreg(survival::Surv(y, y > 0, type = "left") ~ age + quant, data,
    dist = "gaussian"
  )
  ours <- nce(~ -((y - eta) / s)^2 / 2, data, c(s = 1),
    linear = eta ~ age + quant, left_censored = y <= 0, se = "hessian"
  )
  agrees(ours, tobit, log)
})

test_that("a formula that a program built keeps its precedence", {
  set.seed(4)
  x <- rnorm(200, 1, 2)
  gap <- quote(x - m)
  for (e in list(bquote(~ -(.(gap) / s)^2 / 2), bquote(~ .(-0.5) * .(gap)^2 / .(quote(s * s))))) {
    fit <- nce(eval(e), x, params = c(m = 0, s = 1))
    expect_equal(unname(coef(fit)), c(mean(x), sqrt(mean((x - mean(x))^2))), tolerance = 1e-5)
  }
})

test_that("new rows must have the fit's classes, and there are no random effects", {
  data <- clustered()
  fit <- normal_fit(data, eta ~ x + arm)
  expect_error(predict(fit, data.frame(x = factor(0:1), arm = "1")), "'x' was fitted as numeric")
  expect_error(predict(fit, data.frame(x = 1, arm = 0.5)), "'arm' was fitted as factor")
  expect_true(is.na(suppressWarnings(predict(fit, data.frame(x = NA, arm = "1")))))
  expect_error(normal_fit(data, eta ~ x + (1 | g)), "groups = g")
  expect_error(drop1(normal_fit(data, eta ~ x, groups = data$g)), "Wald")
})

test_that("a path is in the system's encoding", {
  skip_if_not(l10n_info()$`UTF-8`)
  path <- iconv(file.path(tempdir(), "caf\u00e9.json"), "UTF-8", "latin1")
  write_nce(gamma_fit(1:20 / 7), path)
  expect_true(file.exists(path))
})

test_that("emmeans does not take the density for a transformation, and step() works", {
  skip_if_not_installed("emmeans")
  nu <- 1
  fit <- nce(~ breaks * eta - nu * lgamma(breaks + 1), warpbreaks,
    linear = eta ~ wool + tension + I(seq_along(wool) %% 2), domain = "count"
  )
  peer <- glm(breaks ~ wool + tension + I(seq_along(wool) %% 2), poisson, warpbreaks)
  chosen <- function(x) labels(terms(step(x, trace = 0, k = 20)))
  expect_equal(chosen(fit), chosen(peer))
  nu <- 2
  expect_equal(drop1(fit)$AIC, drop1(peer)$AIC, tolerance = 1e-6)
  simple <- update(fit, eta ~ wool, model = ~ breaks * eta - lgamma(breaks + 1))
  means <- summary(emmeans::emmeans(simple, "wool", type = "response"))$response
  expect_equal(means, as.vector(tapply(warpbreaks$breaks, warpbreaks$wool, mean)), tolerance = 1e-6)
})

test_that("vcovHC allows for a spread, and an interval for a mean stays in its range", {
  skip_if_not_installed("sandwich")
  data <- clustered()
  ours <- sandwich::vcovHC(normal_fit(data, eta ~ x))[1:2, 1:2]
  expect_equal(ours, sandwich::vcovHC(lm(y ~ x, data)), tolerance = 1e-3, ignore_attr = TRUE)
  data <- data.frame(x = 1:6, y = c(0, 2, 3, 7, 9, 10), n = 10)
  fit <- nce(~ y * eta - lfactorial(y) - lfactorial(n - y), data,
    linear = eta ~ x, given = "n", domain = "count", se = "hessian"
  )
  link <- predict(glm(cbind(y, n - y) ~ x, binomial, data), se.fit = TRUE)
  expect_equal(
    predict(fit, interval = "confidence")[, "upr"], 10 * plogis(link$fit + 1.96 * link$se.fit),
    tolerance = 1e-3
  )
})

test_that("censoring means the same however it is said, in new rows too", {
  skip_if_not_installed("survival")
  data <- transform(clustered(), y = pmin(round(abs(y)), 3))
  top <- 3
  plain <- nce(~ y * eta - lfactorial(y), data,
    linear = eta ~ x, domain = "count", right_censored = y >= 3
  )
  expect_equal(coef(update(plain, right_censored = y >= top)), coef(plain))
  expect_equal(coef(update(plain, right_censored = y == max(y))), coef(plain))
  lung <- transform(survival::lung, state = c("alive", "dead")[status])
  for (event in expression(status, state == "dead")) {
    fit <- nce(eval(bquote(Surv(time, .(event)) ~ -time / exp(eta))), lung,
      linear = eta ~ age, domain = "positive"
    )
    expect_equal(sum(predict(fit, lung, "log_density")), c(logLik(fit)), tolerance = 1e-6)
  }
})
