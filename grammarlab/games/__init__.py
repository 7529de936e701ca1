"""Language games. `generations` is the loop; `contrastive` and `paper` hold the parts it takes."""
