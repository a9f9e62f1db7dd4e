# Times cv.glmnet on the problem in a folder: Rscript cv_glmnet.R FOLDER FAMILY L1_RATIO SECONDS
suppressMessages(library(glmnet))
given <- commandArgs(trailingOnly = TRUE)
numbers <- function(name) {
  path <- file.path(given[1], name)
  readBin(path, "double", file.size(path) / 8)
}
y <- numbers("y")
X <- matrix(numbers("X"), nrow = length(y))
lambda <- numbers("lambda")
folds <- numbers("folds")
times <- c()
while (sum(times) < as.numeric(given[4]) || length(times) < 2 && sum(times) < 5) {
  began <- Sys.time()
  cv.glmnet(X, y, family = given[2], alpha = as.numeric(given[3]), lambda = lambda,
            foldid = folds, standardize = FALSE)
  times <- c(times, as.numeric(Sys.time() - began, units = "secs"))
}
cat(median(if (length(times) > 1) times[-1] else times))
