# Clustering embeddings.

assign_rows <- function(entries, x, ...) {
  found <- run("predict", fit = entries, data = as_table(x), ...)
  list(
    cluster = as.integer(entry(found, "cluster")) + 1L,
    posterior = matrix(entry(found, "posterior"), NROW(x)),
    outlier = entry(found, "outlier"), prediction = found
  )
}

as_clusters <- function(entries, rows = NULL, call = NULL) {
  about <- list(
    k = entries[["k"]], size = entry(entries, "sizes"),
    estimated_errors = entries[["estimated_errors"]], entries = entries, call = call
  )
  structure(c(rows, about), class = "nce_clusters")
}

nce_cluster <- function(x, k = "auto", method = "nce", reference = NULL, reference_labels = NULL,
                        head = NULL, seed = NULL, threads = NULL, device = "cpu", ...) {
  if (!is.null(head) && !(is.list(head) && is.matrix(head$weight))) {
    fail("head must be a list of weight, a matrix of classes by features, and perhaps bias")
  }
  labels <- if (is.character(reference_labels)) factor(reference_labels) else reference_labels
  entries <- run(
    "cluster",
    data = as_table(x %||% fail("x is NULL")),
    options = as_options(list(k = k, method = method, ...), "cluster"),
    device = check_word(device), reference = as_table(reference, "the reference"),
    labels = as_table(labels, "the labels"), weight = as_table(head$weight, "the head"),
    bias = as_table(head$bias, "the bias"), seed = choose_seed(seed),
    threads = check_number(threads)
  )
  as_clusters(entries, assign_rows(entries, x, threads = threads, quiet = TRUE), match.call())
}

own_rows <- function(object, newdata) {
  if (!is.null(newdata)) {
    return(assign_rows(object$entries, newdata))
  }
  if (is.null(object$prediction)) {
    fail("a model file does not hold its rows: give them as newdata")
  }
  object
}

predict.nce_clusters <- function(object, newdata = NULL, type = "cluster", ...) {
  own_rows(object, newdata)[[match.arg(type, c("cluster", "posterior", "outlier"))]]
}

fitted.nce_clusters <- function(object, ...) predict(object)

nobs.nce_clusters <- function(object, ...) sum(object$size)

summary.nce_clusters <- function(object, ...) {
  errors <- entry(object$entries, "cluster_errors")
  data.frame(cluster = seq_len(object$k), size = object$size, estimated_errors = errors)
}

print.nce_clusters <- function(x, ...) {
  cat(sprintf(
    "%d clusters of %.0f rows, of which about %.0f are likely wrong\n\n",
    x$k, nobs(x), x$estimated_errors
  ))
  print(summary(x), digits = 3, row.names = FALSE)
  invisible(x)
}

# nolint start: object_name_linter. These are methods of broom's generics.
tidy.nce_clusters <- function(x, ...) summary(x)

glance.nce_clusters <- function(x, ...) {
  data.frame(k = x$k, estimated_errors = x$estimated_errors, nobs = nobs(x))
}
# nolint end
