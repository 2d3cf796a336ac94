"""Search: what is indexed of each entity, and how words and filters find it."""
