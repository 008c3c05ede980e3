"""A whole request for a fit, checked before any work begins."""

from regpoly.spec.arguments import alphas_of, degrees_of, spec_of, terms_of
from regpoly.spec.spec import Spec

__all__ = ["Spec", "alphas_of", "degrees_of", "spec_of", "terms_of"]
