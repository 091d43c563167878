test_that("an alignment keeps its residues' numbers, and scores mutants as whole sequences", {
  paths <- replicate(3, tempfile())
  writeLines(c(">t/24-28", "mHKDE", ">a", ".HRDE", ">b", "lAKDW"), paths[1])
  writeLines(c(">t", "MHKDE", ">a", "MAKDE", ">b", "MARDE"), paths[2])
  fit <- nce("potts", paths[1], method = "pl")
  expect_equal(rownames(nce_graph(fit)), as.character(25:28))
  expect_output(print(summary(fit)), "25")
  plot(fit, file = tempfile(fileext = ".svg"))
  expect_warning(logs <- predict(fit, paths[2]), "no log Z")

  frame <- data.frame(mutant = c("H25A", "H25A,K26R", "M24A"))
  utils::write.csv(frame, paths[3])
  expected <- cbind(frame, log_density_change = c(logs[-1] - logs[1], NA))
  for (given in list(list(frame$mutant), list(frame), list(file = paths[3]))) {
    expect_warning(found <- do.call(nce_mutants, c(list(fit), given)), "not modelled")
    expect_equal(found, expected)
  }
  expect_equal(nrow(nce_mutants(fit)), 4 * 19)
  expect_error(nce_mutants(fit, "K25A"), "has H at residue 25", class = "nce_input_error")
})
