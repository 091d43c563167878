test_that("set.seed decides the seed", {
  by_noise <- function(seed) {
    set.seed(seed)
    coef(gamma_fit(qgamma(1:199 / 200, 2), method = "nce"))
  }
  expect_identical(by_noise(1), by_noise(1))
  expect_false(identical(by_noise(1), by_noise(2)))
})

test_that("a fit survives files and forks", {
  fit <- nce("gaussian", faithful, k = 2, check = FALSE)
  expected <- predict(fit)
  saveRDS(fit, rds <- tempfile())
  write_nce(fit, json <- tempfile())
  expect_identical(predict(readRDS(rds)), expected)
  expect_identical(predict(read_nce(json), faithful), expected)
  forked <- parallel::mclapply(1:2, function(i) predict(fit), mc.cores = 2)
  expect_identical(forked, list(expected, expected))
})

test_that("an interrupt stops a fit", {
  x <- matrix(rexp(4e5), ncol = 20)
  system(sprintf("(sleep 1; kill -INT %d)", Sys.getpid()), wait = FALSE)
  ending <- tryCatch(
    nce("ica", x, sources = "laplace", noise = "gaussian", restarts = 1000),
    interrupt = function(condition) "stopped"
  )
  expect_identical(ending, "stopped")
})

test_that("clusters are found, applied and drawn", {
  set.seed(1)
  truth <- rep(1:3, each = 100)
  x <- 6 * diag(12)[truth, ] + rnorm(3600)
  found <- nce_cluster(x)
  expect_identical(found$k, 3)
  expect_gte(sum(apply(table(truth, found$cluster), 1, max)), 298)
  expect_equal(rowSums(found$posterior), rep(1, 300))
  write_nce(found, path <- tempfile())
  expect_identical(predict(read_nce(path), x[1:5, ]), found$cluster[1:5])
  plot(found, file = svg <- tempfile(fileext = ".svg"))
  expect_match(readLines(svg, 2)[2], "<svg")
})
