test_that("a gap of a normal is filled by the regression on the other column", {
  data <- airquality[c("Temp", "Ozone")]
  fit <- nce("gaussian", data, check = FALSE)
  gaps <- is.na(data$Ozone)
  expected <- predict(lm(Ozone ~ Temp, data), data[gaps, ])
  filled <- nce_impute(fit)
  expect_equal(nobs(fit), nrow(data))
  expect_equal(filled$Ozone[gaps], unname(expected), tolerance = 1e-5)
  expect_equal(filled[!gaps, ], data[!gaps, ])
  expect_warning(nce("gaussian", data, missing = "drop", check = FALSE), "left out")
})

test_that("ordered factors are ordinal, with signed edges that groups may differ in", {
  set.seed(1)
  level <- rnorm(900)
  arm <- sample(c("a", "b"), 900, TRUE)
  words <- c("never", "often", "always")
  data <- data.frame(
    sleep = cut(rnorm(900) - level * (arm == "a"), c(-Inf, -0.5, 0.5, Inf), words, ordered = TRUE),
    worry = level + rnorm(900), town = factor(sample(c("x", "y", "z"), 900, TRUE)), arm = arm
  )
  data$sleep[1:30] <- NA
  fit <- nce("mixed", data, by = arm, check = FALSE)
  expect_equal(c(fit$entries$domains), c("ordinal", "real", "category"))
  expect_lt(nce_graph(fit, "a")["sleep", "worry"], -0.3)
  expect_lt(abs(nce_graph(fit, "b")["sleep", "worry"]), 0.15)
  expect_lt(attr(nce_differences(fit), "p"), 0.001)
  filled <- nce_impute(fit)
  expect_identical(levels(filled$sleep), words)
  expect_false(anyNA(filled))
  expect_s3_class(simulate(fit, n = 5)$sim_1$town, "factor")
})
