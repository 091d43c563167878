# The edges of a pairwise model.

nce_edges <- function(fit) {
  if (!inherits(fit, "nce_fit") || is.null(fit$entries[["edges"]]) || fit$entries[["k"]] > 1) {
    fail("only a fit of ising, potts, torus or gaussian, with one component, has edges")
  }
  edges <- matrix(entry(fit$entries, "edges"), ncol = 5)
  names <- entry(fit$entries, "columns")
  data.frame(
    from = names[edges[, 1] + 1], to = names[edges[, 2] + 1],
    weight = edges[, 3], se = edges[, 4], p = edges[, 5]
  )
}

nce_graph <- function(fit) {
  edges <- nce_edges(fit)
  names <- entry(fit$entries, "columns")
  weights <- matrix(0, length(names), length(names), dimnames = list(names, names))
  weights[cbind(edges$from, edges$to)] <- edges$weight
  weights + t(weights)
}
