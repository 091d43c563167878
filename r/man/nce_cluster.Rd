\name{nce_cluster}
\alias{nce_cluster}
\alias{predict.nce_clusters}
\alias{plot.nce_clusters}
\title{Cluster Embeddings}
\description{Finds clusters, and estimates how many rows it has got wrong.}
\usage{
nce_cluster(x, k = if (is.null(labels)) "auto" else "labels", method = "nce",
            reference = NULL, reference_labels = NULL, head = NULL, seed = NULL,
            threads = NULL, device = "cpu", labels = NULL, texts = NULL, ask = NULL,
            map = NULL, ...)
\method{predict}{nce_clusters}(object, newdata = NULL, type = "cluster", k = NULL,
        texts = NULL, ...)
\method{plot}{nce_clusters}(x, newdata = NULL, file = NULL, k = NULL, texts = NULL, ...)
}
\arguments{
  \item{x}{A matrix or a data frame, with a row for each item. For \code{plot}, a clustering.}
  \item{k}{The number of clusters, a range such as \code{2:10}, \code{"auto"}, or \code{"labels"} for
    one to each labelled class. For \code{predict} and \code{plot}, the number that remain after
    joining clusters along the \code{tree}. They are numbered anew, by size.}
  \item{method}{\code{"nce"}, \code{"kmeans"}, \code{"gmm-diag"} or \code{"gmm-iso"}.}
  \item{reference, reference_labels}{Optional features of rows like those that the network was
    trained on, and their classes. With a head, those are its row numbers from 0.}
  \item{head}{The network's last layer, if you have it: a list of \code{weight}, a matrix of classes
    by features, and \code{bias}.}
  \item{seed, threads, device}{As for \code{\link{nce}}.}
  \item{labels}{The class of each row, with \code{NA} or \code{""} where it is not known. If there
    is no such gap, -1 stands for one. Labelled rows keep their class, and name their clusters.}
  \item{texts}{A text for each row, from which the keywords come. Texts do not enter the fit.}
  \item{ask}{How many rows to list, of those whose labels would tell most.}
  \item{map}{Whether to lay the rows out on a map. By default that is done for up to 20,000 rows.
    Without one, \code{plot} draws the principal plane, unless it gets \code{newdata}.}
  \item{object}{A clustering.}
  \item{newdata}{Other rows. They get a map of their own, which shares no axes with the fit's.}
  \item{type}{\code{"cluster"}, \code{"posterior"}, \code{"outlier"}, \code{"map"} or
    \code{"keywords"}.}
  \item{file}{A \file{.png} or \file{.svg} file to write, in place of drawing on the device; or an
    \file{.html} page to zoom and to search, which holds the texts.}
  \item{...}{For \code{nce_cluster}, any other option of the command \code{nce cluster}, such as
    \code{rank}, \code{ridge}, \code{restarts} or \code{novel_classes}.}
}
\value{
A list of class \code{nce_clusters}. Clusters count from 1, and in the plot, the command and Python
from 0.
  \item{k, size}{The number of clusters, and the rows in each.}
  \item{cluster, posterior}{Each row's likeliest cluster, and its probability of each.}
  \item{outlier}{For each row, the share of rows that are more typical.}
  \item{estimated_errors}{How many rows are likely wrong. It is \code{NA} for k-means, or if they
    show no clusters.}
  \item{errors_interval}{A 95\% interval for that, if the labelled rows look like a random draw.}
  \item{cluster_names}{With labels or texts: each cluster's label, or else its first keywords.}
  \item{keywords}{With texts: a list of each cluster's keywords.}
  \item{tree}{The order in which clusters join, as \code{merge} of \code{\link[stats]{hclust}}.}
  \item{map}{Two coordinates for each row, in which neighbours lie near each other.}
  \item{ask}{The numbers of the rows to label, the most telling first.}
}
\examples{
x <- 6 * diag(12)[rep(1:3, 100), ] + rnorm(3600)
found <- nce_cluster(x)
found
predict(found, x[1:4, ], type = "posterior")
table(found$cluster, predict(found, k = 2))
plot(found$map, col = found$cluster)

labels <- replace(rep(c("ant", "bee", "cod"), 100), -sample(300, 30), NA)
nce_cluster(x, labels = labels, ask = 5)
}
