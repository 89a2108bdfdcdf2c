"""R-Zero: a challenger and a solver that improve in turns."""
