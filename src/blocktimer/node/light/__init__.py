"""A light client: it learns a network's app hash from headers that the validators signed."""
