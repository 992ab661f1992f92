"""Operations as lists of steps, and the one runner that carries them out."""
