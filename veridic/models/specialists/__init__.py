"""Small local models that each do one narrow kind of reading, behind the same contract as a chat model."""
