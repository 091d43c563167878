\name{nce_cluster}
\alias{nce_cluster}
\alias{predict.nce_clusters}
\alias{plot.nce_clusters}
\title{Cluster Embeddings}
\description{Finds clusters, and estimates how many rows it has got wrong.}
\usage{
nce_cluster(x, k = "auto", method = "nce", reference = NULL, reference_labels = NULL,
            head = NULL, seed = NULL, threads = NULL, device = "cpu", ...)
\method{predict}{nce_clusters}(object, newdata = NULL, type = "cluster", ...)
\method{plot}{nce_clusters}(x, newdata = NULL, file = NULL, ...)
}
\arguments{
  \item{x}{A matrix or a data frame, with a row for each item. For \code{plot}, a clustering.}
  \item{k}{The number of clusters, a range such as \code{2:10}, or \code{"auto"}.}
  \item{method}{\code{"nce"}, \code{"kmeans"}, \code{"gmm-diag"} or \code{"gmm-iso"}.}
  \item{reference, reference_labels}{Optional features of rows like those that the network was
    trained on, and their classes. With a head, those are its row numbers from 0.}
  \item{head}{The network's last layer, if you have it: a list of \code{weight}, a matrix of classes
    by features, and \code{bias}.}
  \item{seed, threads, device}{As for \code{\link{nce}}.}
  \item{object}{A clustering.}
  \item{newdata}{Other rows.}
  \item{type}{\code{"cluster"}, \code{"posterior"} or \code{"outlier"}.}
  \item{file}{A \file{.png} or \file{.svg} file to write, in place of drawing on the device.}
  \item{...}{For \code{nce_cluster}, any other option of the command \code{nce cluster}, such as
    \code{rank}, \code{ridge}, \code{restarts} or \code{novel_classes}.}
}
\value{
A list of class \code{nce_clusters}, with \code{k}, \code{size} and \code{estimated_errors}. For
each row it has the \code{cluster}, the \code{posterior}, and in \code{outlier} the share of rows
that are more typical. Clusters count from 1, and in the plot, the command and Python from 0.
}
\examples{
x <- 6 * diag(12)[rep(1:3, 100), ] + rnorm(3600)
found <- nce_cluster(x)
found
predict(found, x[1:4, ], type = "posterior")
}
