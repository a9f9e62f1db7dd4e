import matplotlib.pyplot as plt
import pytest


@pytest.fixture(autouse=True)
def rendered():
    """Render each figure that a test made, since bad text and limits fail only then."""
    plt.switch_backend("agg")
    yield
    try:
        for number in plt.get_fignums():
            plt.figure(number).canvas.draw()
    finally:
        plt.close("all")
