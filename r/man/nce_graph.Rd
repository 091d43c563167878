\name{nce_graph}
\alias{nce_graph}
\alias{nce_edges}
\title{The Graph of a Pairwise Model}
\description{
Gives the edges of a fit of \code{"ising"}, \code{"potts"}, \code{"torus"} or \code{"gaussian"}.
An Ising weight is for spins of -1 and 1: IsingFit's, for 0 and 1, is four times as large. A
Gaussian weight is a partial correlation. The others are the lengths of a pair's couplings.
}
\usage{
nce_graph(fit)
nce_edges(fit)
}
\arguments{
  \item{fit}{A result of \code{\link{nce}}.}
}
\value{
\code{nce_graph} gives the symmetric weight matrix that qgraph takes, as does igraph's
\code{graph_from_adjacency_matrix(w, "undirected", weighted = TRUE)}. \code{nce_edges} gives a data
frame of \code{from}, \code{to}, \code{weight}, \code{se} and \code{p}, with the strongest first.
}
\examples{
fit <- nce("gaussian", swiss, lasso = "auto", check = FALSE)
round(nce_graph(fit), 2)
nce_edges(fit)
}
