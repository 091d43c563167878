spins <- function(data, ...) {
  nce(
    ~ h * (2 * y - 1), data,
    params = c(h = 0, J = 0), domain = "binary", pair = ~ J * (2 * y - 1) * (2 * other(y) - 1), ...
  )
}

chain <- function(n = 300) {
  set.seed(1)
  data.frame(t = seq_len(n), y = cumsum(runif(n) < 0.3) %% 2, name = paste("area", sample(n)))
}

scatter <- function(n = 120) {
  set.seed(1)
  data.frame(x = runif(n, 0, 4), y = runif(n, 0, 4))
}

# As spatstat builds them.
owin <- function(type = "rectangle", ...) {
  structure(list(type = type, xrange = c(0, 4), yrange = c(0, 4), ...), class = "owin")
}

ppp <- function(points, window = owin(), ...) {
  structure(list(window = window, n = nrow(points), x = points$x, y = points$y, ...), class = "ppp")
}

im <- function(v) {
  centres <- function(n) (seq_len(n) - 0.5) * 4 / n
  structure(list(v = v, xcol = centres(ncol(v)), yrow = centres(nrow(v))), class = "im")
}

test_that("a chain with no field has the closed form of its independent bonds", {
  data <- chain()
  fit <- spins(data, neighbours = ~t, fix = c(h = 0))
  agree <- mean(diff(data$y) == 0)
  se <- 0.5 / sqrt(299 * agree * (1 - agree))
  gain <- 299 * (agree * log(2 * agree) + (1 - agree) * log(2 - 2 * agree))
  expect_lt(abs(coef(fit)[["J"]] - atanh(2 * agree - 1)), 0.2 * se)
  expect_equal(sqrt(vcov(fit)["J", "J"]) / se, 1, tolerance = 0.15)
  expect_lt(abs(logLik(fit) - (gain - 300 * log(2))), 0.4)
  expect_output(print(fit), "to 300 cells")
  expect_output(print(summary(fit)), "J")

  drawn <- simulate(fit, 2, newdata = data.frame(t = 1:4000))
  expect_equal(mean(diff(drawn$sim_2) == 0), agree, tolerance = 0.05)
  expect_false(identical(drawn$sim_1, drawn$sim_2))
  for (method in list(residuals, hatvalues, fitted)) {
    expect_error(method(fit), "independent rows")
  }

  path <- tempfile(fileext = ".png")
  plot(fit, file = path)
  expect_gt(file.size(path), 1000)
  write_nce(fit, path <- tempfile(fileext = ".json"))
  data$y[100] <- NA
  odds <- 2 * coef(fit)[["J"]] * sum(2 * data$y[c(99, 101)] - 1)
  expect_lt(abs(predict(read_nce(path), data)[[100]] - plogis(odds)), 0.03)
  expect_error(plot(read_nce(path)), "does not hold its map")
})

test_that("each form of neighbours gives the same lattice", {
  data <- chain()
  pl <- function(...) coef(spins(data, method = "pl", ...))
  adjacent <- abs(outer(1:300, 1:300, "-")) == 1
  nb <- structure(apply(adjacent, 1, which), class = "nb")
  write.csv(cbind(a = 1:299, b = 2:300), path <- tempfile(fileext = ".csv"), row.names = FALSE)
  grid <- pl(neighbours = "t")
  for (neighbours in list(cbind(1:299, 2:300), adjacent, nb, path)) {
    expect_equal(pl(neighbours = neighbours), grid, tolerance = 1e-4)
  }
  named <- data.frame(data$name[-1], data$name[-300])
  expect_equal(pl(neighbours = named, id = "name"), grid, tolerance = 1e-4)
  nb[1:2] <- list(0L, 3L)
  expect_equal(spins(data, neighbours = nb, method = "pl")$entries$pairs, 298)
  expect_error(pl(neighbours = adjacent / 2), "only 0 and 1")
  expect_error(pl(neighbours = adjacent[-1, -1]), "300 x 300")
  expect_error(pl(neighbours = nb[-1]), "299 areas")
  expect_error(pl(neighbours = "grid"), "takes a matrix")
})

test_that("a matrix is a grid, whose pseudo-likelihood is a logistic regression", {
  set.seed(1)
  y <- matrix(rbinom(126, 1, 0.4), 9)
  s <- rbind(0, cbind(0, 2 * y - 1, 0), 0)
  around <- s[1:9, 2:15] + s[3:11, 2:15] + s[2:10, 1:14] + s[2:10, 3:16]
  logistic <- glm(c(y) ~ c(around), family = binomial)
  fit <- spins(y, neighbours = "grid", method = "pl")
  expect_equal(unname(coef(fit)), unname(coef(logistic)) / 2, tolerance = 1e-3)
  expect_lt(abs(predict(fit, replace(y, 40, NA))[[40]] - fitted(logistic)[[40]]), 0.03)
  expect_false(anyNA(nce_impute(fit, replace(y, 40, NA))$y))
  expect_error(anova(fit, fit), "pl")
})

test_that("each form of window has its area", {
  points <- subset(scatter(), pmax(abs(x - 1.5), abs(y - 1.5)) > 0.5)
  outer <- list(x = c(4, 0, 0, 4), y = c(4, 4, 0, 0))
  hole <- list(x = c(1, 1, 2, 2), y = c(1, 2, 2, 1))
  area <- function(...) nrow(points) / exp(coef(nce_points(..., check = FALSE))[[1]])
  areas <- c(
    area(points, window = c(0, 4, -1, 4)), area(unname(as.matrix(points)), window = "0..4,0..4"),
    area(points, window = outer), area(points, window = list(outer, hole)), area(ppp(points)),
    area(ppp(points, owin("polygonal", bdry = list(outer, hole))))
  )
  expect_equal(areas, c(20, 16, 16, 15, 16, 15), tolerance = 0.005)
  expect_error(area(ppp(points, owin("mask"))), "as.polygonal")
  expect_error(area(points, window = c(0, 3, 0, 4)), "outside", class = "nce_input_error")
})

test_that("each part of an image has the intensity of its own count", {
  points <- scatter()
  points$x[1:40] <- points$x[1:40] / 2
  counts <- c(sum(points$x > 2), sum(points$x < 2))
  wet <- matrix(rep(1:0, each = 16), 4)
  soil <- structure(factor(wet, 0:1, c("sand", "clay")), dim = dim(wet))
  images <- list(wet = im(wet), soil = im(soil), other = im(diag(3)))
  fit <- nce_points(ppp(points), ~wet, covariates = images, check = FALSE)
  expect_equal(unname(predict(fit)), counts[wet + 1] / 8, tolerance = 0.01)
  expect_equal(sqrt(vcov(fit)[2, 2]), sqrt(sum(1 / counts)), tolerance = 0.02)
  expect_equal(coef(update(fit, ~soil))[["eta[soil=clay]"]], diff(log(counts)), tolerance = 0.01)
  expect_equal(unname(predict(update(fit, ~ scale(wet)))), unname(predict(fit)), tolerance = 1e-3)
  ratio <- 2 * sum(counts * log(counts / 60))
  expect_equal(drop1(fit, test = "Chisq")$LRT[2], ratio, tolerance = 0.02)
  expect_equal(names(coef(step(update(fit, ~ . + y), trace = 0))), names(coef(fit)))
  expect_error(update(fit, ~ . + other), "different pixels")
  expect_error(update(fit, ~ . + dry), "names dry")

  drawn <- simulate(fit, 40, covariates = list(wet = im(wet * 0 + 1)))
  expect_s3_class(drawn[[40]], "ppp")
  expect_equal(mean(sapply(drawn, `[[`, "n")), 2 * counts[2], tolerance = 0.05)
  write_nce(fit, path <- tempfile(fileext = ".json"))
  expect_equal(
    simulate(read_nce(path), seed = 1, covariates = images)[[1]]$x, simulate(fit, seed = 1)[[1]]$x
  )
})

test_that("each mark has its intensity", {
  kinds <- factor(rep(c("oak", "ash"), c(90, 30)), c("oak", "ash"))
  fit <- nce_points(ppp(scatter(), marks = kinds), check = FALSE)
  places <- data.frame(x = 1, y = 1, marks = c("oak", "ash"))
  expect_equal(unname(predict(fit, places)), c(90, 30) / 16, tolerance = 0.01)
  expect_equal(levels(simulate(fit)[[1]]$marks), levels(kinds))
  expect_named(coef(update(fit, ~ . + x)), c(names(coef(fit)), "eta[x]"))
  same <- nce_points(scatter(), window = c(0, 4, 0, 4), marks = kinds, check = FALSE)
  expect_equal(coef(same), coef(fit), tolerance = 1e-3)
})

test_that("a pair's formula can be Strauss's, and likelihoods compare only at one margin", {
  pattern <- ppp(scatter(60))
  strauss <- nce_points(pattern, interaction = "strauss:0.3", check = FALSE, seed = 1)
  own <- nce_points(pattern, pair = ~ a * (d < 1), range = 0.3, params = c(a = 0), check = FALSE)
  expect_lt(max(abs(coef(own) - coef(strauss)) / sqrt(diag(vcov(strauss)))), 0.3)
  poisson <- update(strauss, interaction = NULL)
  expect_error(AIC(poisson, strauss), "edge = 0.3")
  expect_error(anova(poisson, strauss), "different margins")
  within <- update(poisson, edge = 0.3)
  n <- sum(pmax(abs(pattern$x - 2), abs(pattern$y - 2)) < 1.7)
  expect_equal(AIC(within, strauss)$AIC[1], 2 - 2 * n * (log(n / 3.4^2) - 1), tolerance = 0.01)
  expect_equal(anova(within, strauss)$Df[2], 1)
})
