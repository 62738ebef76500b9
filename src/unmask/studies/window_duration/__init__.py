"""The experiment of May, Bentsen and Dau (2015): how the window duration affects segregation."""
