# Fits btgpllm with its default chain to train.csv, and predicts test.csv. The argument is the seed.
library(tgp)
train <- read.csv("train.csv", header = FALSE)
test <- read.csv("test.csv", header = FALSE)
inputs <- train[, -ncol(train), drop = FALSE]
set.seed(as.integer(commandArgs(TRUE)[1]))
# pred.n = FALSE spares it the predictions at the training rows, which nobody asked for.
took <- system.time(fit <- btgpllm(inputs, train[, ncol(train)], test, pred.n = FALSE, verb = 0))
seconds <- took[["user.self"]] + took[["sys.self"]]
write.table(cbind(fit$ZZ.km, sqrt(fit$ZZ.s2), seconds), "out.txt", row.names = FALSE, col.names = FALSE)
