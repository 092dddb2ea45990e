//! A sequence with O(log n) insertion, removal and lookup by rank: a B-tree that counts.

use std::ops::Range;
use std::slice;

/// The most items in a leaf, and children in a branch. Tests use few, to grow deep trees.
const WIDTH_MAX: usize = if cfg!(test) { 8 } else { 64 };
/// A node narrower than this joins its neighbour.
const WIDTH_MIN: usize = WIDTH_MAX / 4;

#[derive(Clone, Debug)]
pub struct Ranked<T> {
    root: Node<T>,
    len: usize,
}

#[derive(Clone, Debug)]
enum Node<T> {
    Leaf(Vec<T>),
    Branch(Vec<Child<T>>),
}

#[derive(Clone, Debug)]
struct Child<T> {
    /// A copy of the first item below, so that a search need not descend to compare.
    first: T,
    len: usize,
    node: Node<T>,
}

impl<T> Default for Ranked<T> {
    fn default() -> Self {
        Self { root: Node::Leaf(Vec::new()), len: 0 }
    }
}

impl<T: Clone> Ranked<T> {
    pub fn len(&self) -> usize {
        self.len
    }

    /// How many items are `before`, which must hold for a prefix of the sequence.
    pub fn partition_point(&self, before: impl Fn(&T) -> bool) -> usize {
        let (mut node, mut rank) = (&self.root, 0);
        loop {
            match node {
                Node::Leaf(items) => return rank + items.partition_point(before),
                Node::Branch(children) => {
                    let at = children[1..].partition_point(|child| before(&child.first));
                    rank += total_len(&children[..at]);
                    node = &children[at].node;
                }
            }
        }
    }

    pub fn insert(&mut self, rank: usize, item: T) {
        self.root.insert(rank, item);
        self.len += 1;
        if self.root.width() > WIDTH_MAX {
            let right = self.root.split();
            let left = std::mem::replace(&mut self.root, Node::Leaf(Vec::new()));
            self.root = Node::Branch(vec![Child::new(left), Child::new(right)]);
        }
    }

    pub fn remove(&mut self, rank: usize) -> T {
        let item = self.root.remove(rank);
        self.len -= 1;
        if let Node::Branch(children) = &mut self.root
            && children.len() == 1
        {
            self.root = children.remove(0).node;
        }
        item
    }

    /// The items at these ranks, which must be below `len()`.
    pub fn range(&self, ranks: Range<usize>) -> Iter<'_, T> {
        Iter { root: &self.root, ranks, front: [].iter(), back: [].iter() }
    }
}

impl<T: Clone> Child<T> {
    fn new(node: Node<T>) -> Self {
        let len = match &node {
            Node::Leaf(items) => items.len(),
            Node::Branch(children) => total_len(children),
        };
        Self { first: node.first().clone(), len, node }
    }
}

impl<T: Clone> Node<T> {
    fn width(&self) -> usize {
        match self {
            Self::Leaf(items) => items.len(),
            Self::Branch(children) => children.len(),
        }
    }

    fn first(&self) -> &T {
        match self {
            Self::Leaf(items) => &items[0],
            Self::Branch(children) => &children[0].first,
        }
    }

    /// The leaf that holds `rank`, and where in it.
    fn leaf(&self, rank: usize) -> (&[T], usize) {
        match self {
            Self::Leaf(items) => (items, rank),
            Self::Branch(children) => {
                let (at, rank) = locate(children, rank);
                children[at].node.leaf(rank)
            }
        }
    }

    fn insert(&mut self, rank: usize, item: T) {
        match self {
            Self::Leaf(items) => items.insert(rank, item),
            Self::Branch(children) => {
                let (at, rank) = locate(children, rank);
                children[at].node.insert(rank, item);
                children[at].len += 1;
                repair(children, at, rank);
            }
        }
    }

    fn remove(&mut self, rank: usize) -> T {
        match self {
            Self::Leaf(items) => items.remove(rank),
            Self::Branch(children) => {
                let (at, rank) = locate(children, rank);
                let item = children[at].node.remove(rank);
                children[at].len -= 1;
                repair(children, at, rank);
                item
            }
        }
    }

    /// Takes the upper half away.
    fn split(&mut self) -> Self {
        fn upper_half<U>(all: &mut Vec<U>) -> Vec<U> {
            let upper = all.split_off(all.len() / 2);
            // Rising scores, such as times, never come back to fill the lower half.
            all.shrink_to_fit();
            upper
        }
        match self {
            Self::Leaf(items) => Self::Leaf(upper_half(items)),
            Self::Branch(children) => Self::Branch(upper_half(children)),
        }
    }

    fn append(&mut self, next: Self) {
        match (self, next) {
            (Self::Leaf(items), Self::Leaf(more)) => items.extend(more),
            (Self::Branch(children), Self::Branch(more)) => children.extend(more),
            _ => unreachable!("all leaves are at one depth"),
        }
    }
}

fn total_len<T>(children: &[Child<T>]) -> usize {
    children.iter().map(|child| child.len).sum()
}

/// The child that holds `rank`, and the rank within it. The end belongs to the last child.
fn locate<T>(children: &[Child<T>], mut rank: usize) -> (usize, usize) {
    let mut at = 0;
    while at + 1 < children.len() && rank >= children[at].len {
        rank -= children[at].len;
        at += 1;
    }
    (at, rank)
}

/// Restores a child's first item and its width, after a change at `rank` within it.
fn repair<T: Clone>(children: &mut Vec<Child<T>>, mut at: usize, rank: usize) {
    if rank == 0 {
        children[at].first = children[at].node.first().clone();
    }
    if children[at].node.width() < WIDTH_MIN {
        at = at.saturating_sub(1);
        let next = children.remove(at + 1);
        children[at].len += next.len;
        children[at].node.append(next.node);
    }
    if children[at].node.width() > WIDTH_MAX {
        let next = Child::new(children[at].node.split());
        children[at].len -= next.len;
        children.insert(at + 1, next);
    }
}

/// Walks a leaf at a time, and descends from the root for the next one.
pub struct Iter<'a, T> {
    root: &'a Node<T>,
    ranks: Range<usize>,
    front: slice::Iter<'a, T>,
    back: slice::Iter<'a, T>,
}

impl<'a, T: Clone> Iterator for Iter<'a, T> {
    type Item = &'a T;

    fn next(&mut self) -> Option<&'a T> {
        let rank = self.ranks.next()?;
        if self.front.len() == 0 {
            let (leaf, at) = self.root.leaf(rank);
            self.front = leaf[at..].iter();
        }
        self.front.next()
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        self.ranks.size_hint()
    }
}

impl<T: Clone> DoubleEndedIterator for Iter<'_, T> {
    fn next_back(&mut self) -> Option<Self::Item> {
        let rank = self.ranks.next_back()?;
        if self.back.len() == 0 {
            let (leaf, at) = self.root.leaf(rank);
            self.back = leaf[..=at].iter();
        }
        self.back.next_back()
    }
}

impl<T: Clone> ExactSizeIterator for Iter<'_, T> {}
