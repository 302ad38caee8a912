:- modeb(*, maker(+text)).
maker("Acme").
maker("Bolt").
maker("Zephyr").
