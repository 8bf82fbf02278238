"""What the gate keeps between runs. All of it lives under the git directory, never in the working tree."""
