# Other names for SemEval-2016's targets. Model-written, without a look at the rows.
Atheism: {aliases: [atheist, atheists, secular, freethinker, godless]}
Climate Change is a Real Concern: {aliases: [global warming, climate, emissions, CO2]}
Feminist Movement: {aliases: [feminism, feminist, feminists, feminazi, women's rights]}
Hillary Clinton: {aliases: [Hillary, Clinton, HRC, HillaryClinton, Hillary2016]}
Legalization of Abortion: {aliases: [abortion, pro-choice, prochoice, Roe v Wade, reproductive rights]}
Donald Trump: {aliases: [Trump, realDonaldTrump, the Donald, Trump2016]}
