OK = "ok"
DEFECTIVE = "defective"
# Left out of training and of every figure.
AMBIGUOUS = "ambiguous"

CLASSES = (OK, DEFECTIVE)
