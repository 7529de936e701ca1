"""The paper's lesson, channel and procreation. An agent is a count for each rule that it knows."""
