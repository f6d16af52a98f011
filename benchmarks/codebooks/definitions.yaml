# What SemEval-2016's targets mean. Model-written, without a look at the rows.
Atheism: the view that there is no God, and the rejection of religion
Climate Change is a Real Concern: global warming is real, is caused by people, and calls for action
Feminist Movement: the movement for women's rights and equality
Hillary Clinton: the Democratic candidate for US president in 2016
Legalization of Abortion: the right of a woman to choose to end her pregnancy
Donald Trump: the Republican candidate for US president in 2016
