"""Execute the notebooks, render them, publish them and verify them."""
