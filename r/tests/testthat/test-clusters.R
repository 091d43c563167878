# Four groups, of which the first two lie near each other, and so do the last two.
truth <- rep(1:4, c(160, 120, 80, 40))
species <- c("ant", "bee", "cod", "eel")
topics <- c("refund", "password", "delivery", "invoice")
texts <- paste("this is my", topics[truth], seq_along(truth))
known <- seq_along(truth) %% 10 == 0
set.seed(1)
x <- (5.5 * diag(8)[1:4, ] + 12 * diag(8)[c(5, 5, 6, 6), ])[truth, ] + rnorm(3200)

test_that("labels count and name the clusters", {
  words <- ifelse(known, species[truth], NA)
  blanks <- ifelse(known, species[truth], "")
  for (labels in list(words, factor(words, rev(species)), blanks, factor(blanks))) {
    found <- nce_cluster(x, labels = labels, map = FALSE)
    expect_identical(found$cluster, truth)
    expect_identical(found$cluster_names, species)
  }
  for (gap in c(NA, -1)) {
    found <- nce_cluster(x, labels = ifelse(known, 8 - truth, gap), map = FALSE)
    expect_identical(summary(found)$name, c("7", "6", "5", "4"))
  }
  expect_output(print(found), "95% interval")
  expect_error(nce_cluster(x, 3, labels = words), "4 classes", class = "nce_input_error")
  expect_error(nce_cluster(x, labels = words[-1]), "each of the 400 rows")
})

test_that("a labelled row keeps its label, and a model file keeps the names", {
  labels <- replace(ifelse(known, species[truth], NA), 1, "eel")
  found <- nce_cluster(x, labels = labels, texts = texts)
  expect_identical(c(found$cluster[1], predict(found, k = 2)[1]), c(4L, 2L))
  write_nce(found, path <- tempfile())
  expect_false(any(grepl("refund", readLines(path))))
  expect_identical(read_nce(path)$cluster_names, species)
  expect_null(read_nce(path)$cluster)
})

test_that("the rows that are asked for count from 1", {
  unknown <- c(1L, 200L, 400L)
  found <- nce_cluster(x, labels = replace(truth, unknown, NA), ask = 3, map = FALSE)
  expect_setequal(found$ask, unknown)
  expect_output(print(found), "Rows to label")
})

test_that("the tree is cut as cutree cuts it", {
  found <- nce_cluster(x, 4, map = FALSE)
  expect_identical(predict(found, x, k = 2), (truth + 1L) %/% 2L)
  expect_equal(predict(found, type = "posterior", k = 2)[, 1], rowSums(found$posterior[, 1:2]))
  for (k in 1:4) {
    expected <- cutree(list(merge = found$tree), k)[truth]
    expect_identical(sum(table(expected, predict(found, k = k)) > 0), k)
  }
  expect_error(predict(found, k = 5), "only be joined")
  expect_error(predict(found, k = 1.5), "k must be one whole number")
})

test_that("texts give keywords at any level, and a page", {
  found <- nce_cluster(x, 4, texts = replace(texts, known, NA))
  expect_identical(found$keywords, as.list(topics))
  expect_output(print(found), "password")
  expect_setequal(predict(found, type = "keywords", k = 2)[[2]], topics[3:4])
  expect_identical(predict(found, x, "keywords", texts = factor(texts)), as.list(topics))
  plot(found, file = page <- tempfile(fileext = ".html"), k = 2)
  expect_true(any(grepl(texts[7], readLines(page), fixed = TRUE)))
  expect_error(predict(found, x, "keywords"), "need texts")
  expect_error(nce_cluster(x, 4, texts = texts[-1]), "each of the 400 rows")
})

test_that("the map keeps the groups apart", {
  found <- nce_cluster(replace(x, cbind(5, 1:8), NA), 4) |> suppressWarnings()
  expect_identical(which(is.na(found$map[, 2])), 5L)
  apart <- as.matrix(dist(found$map[-5, ])) + diag(Inf, 399)
  expect_identical(truth[-5][apply(apart, 1, which.min)], truth[-5])

  bare <- nce_cluster(x, 4, seed = 3, map = FALSE)
  expect_null(bare$map)
  expect_error(predict(bare, type = "map"), "made no map")
  expect_identical(predict(bare, x, "map"), nce_cluster(x, 4, seed = 3)$map)
  expect_message(plot(bare, file = tempfile(fileext = ".png")), "principal plane")
})

test_that("one blob has no estimate of errors", {
  set.seed(1)
  found <- suppressWarnings(nce_cluster(matrix(rnorm(3000), 500)))
  expect_identical(c(found$k, found$estimated_errors), c(1, NA))
  expect_identical(dim(found$tree), c(0L, 2L))
  expect_output(print(found), "1 cluster of 500 rows, with no estimate of errors")
})
