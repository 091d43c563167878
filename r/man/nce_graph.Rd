\name{nce_graph}
\alias{nce_graph}
\alias{nce_edges}
\alias{nce_differences}
\title{The Graph of a Pairwise Model}
\description{
Gives the edges of a fit of \code{"ising"}, \code{"potts"}, \code{"mixed"}, \code{"torus"} or
 \code{"gaussian"}.
An Ising weight is for spins of -1 and 1: IsingFit's, for 0 and 1, is four times as large. A
Gaussian weight is a partial correlation. A mixed model's is its coupling in standard deviations, with
its sign, unless a column is a category or an angle. The others are the lengths of a pair's couplings.
}
\usage{
nce_graph(fit, group = NULL)
nce_edges(fit)
nce_differences(fit)
}
\arguments{
  \item{fit}{A result of \code{\link{nce}}.}
  \item{group}{For a fit with \code{by}, the group whose graph is wanted; by default that of all rows.}
}
\value{
\code{nce_graph} gives the symmetric weight matrix that qgraph takes, as does igraph's
\code{graph_from_adjacency_matrix(w, "undirected", weighted = TRUE)}. \code{nce_edges} gives a data
frame of \code{from}, \code{to}, \code{weight}, \code{se} and \code{p}, with the strongest first.
\code{nce_differences} gives those of each \code{group}, with the \code{difference_p} of the test that
the groups share that edge. Its attribute \code{p} is that of the test of all edges together.
}
\examples{
fit <- nce("gaussian", swiss, lasso = "auto", check = FALSE)
round(nce_graph(fit), 2)
nce_edges(fit)
}
