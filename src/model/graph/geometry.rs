//! Whole pixels, with y growing downwards. Integers keep the output the same on every machine.

pub type Px = i64;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Point {
    pub x: Px,
    pub y: Px,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Size {
    pub width: Px,
    pub height: Px,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Rect {
    pub left: Px,
    pub top: Px,
    pub right: Px,
    pub bottom: Px,
}

impl Point {
    /// The length of a horizontal or vertical line to the other point.
    pub fn distance(self, other: Self) -> Px {
        (other.x - self.x).abs() + (other.y - self.y).abs()
    }

    /// The point that lies `length` along a horizontal or vertical line to the other.
    pub fn towards(self, other: Self, length: Px) -> Self {
        Self { x: self.x + (other.x - self.x).signum() * length, y: self.y + (other.y - self.y).signum() * length }
    }
}

impl std::fmt::Display for Point {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} {}", self.x, self.y)
    }
}

impl Rect {
    pub fn around(centre: Point, size: Size) -> Self {
        let across = size.width / 2;
        let down = size.height / 2;
        Self { left: centre.x - across, top: centre.y - down, right: centre.x + across, bottom: centre.y + down }
    }

    pub fn centre(self) -> Point {
        Point { x: self.left.midpoint(self.right), y: self.top.midpoint(self.bottom) }
    }

    pub fn size(self) -> Size {
        Size { width: self.right - self.left, height: self.bottom - self.top }
    }
}
