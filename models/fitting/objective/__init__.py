"""What is minimised: a loss and a penalty, for each label and each fold left out."""
