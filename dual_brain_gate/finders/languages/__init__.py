"""References outside Python: TypeScript by its compiler, the other languages by their syntax."""
