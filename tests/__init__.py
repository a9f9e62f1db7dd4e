"""This file makes the tests a package, so that no installed package named "tests" hides them."""
