"""The public path of `wellposed.solver.keys.units`."""

from wellposed.solver.keys.units import conversion_factor, in_two_units

__all__ = ["conversion_factor", "in_two_units"]
