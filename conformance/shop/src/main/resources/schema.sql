create table award (customer int not null, points int not null);
