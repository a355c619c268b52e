"""Exact answers on finite MDPs. They judge the learners, which never import them."""
