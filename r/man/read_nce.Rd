\name{read_nce}
\alias{read_nce}
\alias{write_nce}
\title{Model Files}
\description{
Reads and writes the model files of the command \command{nce} and of its Python package. A file
holds no rows and no R code. So for a term that only R can make, such as \code{poly(x, 2)}, it
needs the columns of the model matrix. \code{\link{saveRDS}} keeps everything.
}
\usage{
read_nce(file, logp = NULL, params = NULL)
write_nce(object, file)
}
\arguments{
  \item{file}{The path.}
  \item{logp, params}{The function of a fit that had one; and its \code{params}, if they held
    vectors.}
  \item{object}{A result of \code{\link{nce}}, \code{\link{nce_points}} or \code{\link{nce_cluster}}.}
}
\value{The fit or the clustering.}
\examples{
path <- tempfile(fileext = ".json")
write_nce(nce("gaussian", faithful, k = 2), path)
predict(read_nce(path), faithful[1:3, ], type = "posterior")
}
