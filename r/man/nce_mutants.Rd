\name{nce_mutants}
\alias{nce_mutants}
\title{The Effects of Mutations}
\description{
Gives the change in log density from an alignment's first sequence to each mutant of it. The model
of an alignment is \code{nce("potts", path)}, and \code{predict} takes the path of other sequences.
}
\usage{
nce_mutants(fit, mutants = NULL, file = NULL)
}
\arguments{
  \item{fit}{The fit of an alignment, from \code{\link{nce}} or \code{\link{read_nce}}.}
  \item{mutants}{Words such as \code{"H24A"} and \code{"H24A:K30R"}, or a data frame with those in
    its column \code{mutant}. The default is every single mutant.}
  \item{file}{In their place, the path of such a list or table.}
}
\value{
A data frame of \code{mutant} and \code{log_density_change}. That is \code{NA}, with a warning, for
a residue that is not modelled.
}
\examples{
path <- tempfile(fileext = ".fasta")
writeLines(c(">target/24-27", "HKDE", ">a", "HRDE", ">b", "AKDW"), path)
nce_mutants(nce("potts", path, method = "pl"), c("H24A", "H24A:K25R"))
}
