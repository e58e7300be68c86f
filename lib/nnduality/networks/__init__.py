"""The networks of sections 8 to 10, in NumPy. The classes are scikit-learn estimators."""

from nnduality.networks._deep import Autoencoder, Classifier
from nnduality.networks._exact import ExactAutoencoder
from nnduality.networks._linear import LinearAutoencoder
from nnduality.networks._orthogonalize import Orthogonalization, orthogonalize
from nnduality.networks._rbm import RBM

__all__ = [
    "RBM",
    "Autoencoder",
    "Classifier",
    "ExactAutoencoder",
    "LinearAutoencoder",
    "Orthogonalization",
    "orthogonalize",
]
