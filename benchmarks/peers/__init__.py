"""The other libraries' solvers, and the search for the fastest of them."""
