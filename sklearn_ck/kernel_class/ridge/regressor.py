"""Where pickles of format 2 look for the regressor."""

from ...ridge.regressor import ConjugateRidge as ConjugateRidge
