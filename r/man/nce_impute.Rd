\name{nce_impute}
\alias{nce_impute}
\title{Fill Missing Cells}
\description{
Fills each gap in the columns of a joint model with its mean, or its likeliest category, given the
rest of its row. A row with no value stays empty. In a \link[=predict.nce_lattice]{lattice}, it fills
the missing cells given the observed ones.
}
\usage{
nce_impute(fit, newdata = NULL)
}
\arguments{
  \item{fit}{A result of \code{\link{nce}}.}
  \item{newdata}{A data frame or a matrix; by default the rows of the fit.}
}
\value{
A data frame of the same rows.
}
\examples{
fit <- nce("gaussian", airquality[1:4], check = FALSE)
head(nce_impute(fit))
}
