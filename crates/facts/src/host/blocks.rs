//! The shapes of the blocks that launches ask for, and a bound on their threads.

use super::sizes::{Alias, Size, Sizer, Sizes, union};
use super::{Access, Part};
use crate::{Family, Obstacle, Program};
use waveport_ir::syntax::{Kind, NodeId, TypeKind};

pub type Shape = [Size; 3];

/// No block has more threads than this, in any build.
pub struct Bound {
    /// The most threads in this build, over all instances.
    pub threads: u32,
    /// Whether the text names a parameter of the kernel's template.
    pub is_for_each_instance: bool,
    sizes: Vec<Size>,
}

impl Bound {
    fn of(mut sizes: Vec<Size>) -> Self {
        let threads = sizes.iter().map(|size| size.value).max().unwrap_or(0);
        let fixed = sizes.iter().rev().filter(|size| !size.varies).max_by_key(|size| size.value).cloned();
        sizes.retain(|size| size.varies);
        for size in std::mem::take(&mut sizes).into_iter().chain(fixed) {
            sizes.extend(sizes.iter().all(|kept| kept.bare() != size.bare()).then_some(size));
        }
        Self { threads, is_for_each_instance: false, sizes }
    }

    pub fn at_least(self, threads: u32) -> Self {
        Self {
            is_for_each_instance: self.is_for_each_instance,
            ..Self::of([self.sizes, vec![Size::number(threads)]].concat())
        }
    }

    pub fn varies(&self) -> bool {
        self.sizes.iter().any(|size| size.varies)
    }

    /// A constant expression that is valid at the kernel.
    pub fn text(&self) -> String {
        let texts: Vec<_> = self.sizes.iter().map(Size::bare).collect();
        if let [only] = texts[..] {
            only.to_owned()
        } else {
            format!("wp_largest_block({})", texts.join(", "))
        }
    }

    /// The support header that the text needs.
    pub fn header(&self) -> Option<&'static str> {
        (self.sizes.len() > 1).then_some("waveport/launch_bounds.h")
    }
}

impl Sizer<'_> {
    pub fn shapes(&self, node: NodeId) -> Result<Vec<Shape>, Obstacle> {
        self.shapes_of(node, true)
    }

    fn shapes_of(&self, node: NodeId, has_text: bool) -> Result<Vec<Shape>, Obstacle> {
        let (program, syntax) = (self.program, self.program.syntax);
        let one = || vec![Size::number(1)];
        if matches!(syntax.type_of(node).kind, TypeKind::Integer { .. } | TypeKind::Enum) {
            return combinations([self.axis(node, has_text)?, one(), one()]);
        }
        if syntax.type_of(node).name.rsplit(' ').next() != Some("dim3") {
            return Err(self.unknown(node));
        }
        let has_text = self.take_apart(node)? && has_text;
        let part = |node| self.shapes_of(node, has_text);
        match (&syntax[node].kind, &syntax[node].children[..]) {
            (Kind::Implicit | Kind::Parentheses, &[inner]) | (Kind::Cast, &[.., inner]) => part(inner),
            (Kind::Conditional, &[_, yes, no]) => union([part(yes), part(no)]),
            (Kind::Name, _) => self.shapes_of_variable(node),
            (Kind::Call { .. }, _) => match (program.library_callee(node), syntax.arguments(node)) {
                (Some("dim3"), &[copied]) => part(copied),
                (Some("dim3"), &[x, y, z]) => {
                    let axis = |node: NodeId| {
                        if syntax[node].span.is_some() { self.axis(node, has_text) } else { Ok(one()) }
                    };
                    combinations([axis(x)?, axis(y)?, axis(z)?])
                }
                _ => union(
                    program
                        .returned(node)
                        .ok_or_else(|| self.unknown(node))?
                        .into_iter()
                        .map(|result| self.shapes(result)),
                ),
            },
            _ => Err(self.unknown(node)),
        }
    }

    fn axis(&self, node: NodeId, has_text: bool) -> Sizes {
        let (program, syntax) = (self.program, self.program.syntax);
        // Another build could make a whole `dim3` of it, or several numbers. One that sets a size by `-D` gives a number.
        let stays_one_number = || {
            syntax[node].span.as_ref().is_some_and(|span| !program.text.may_have_token(span, &["dim3", "{"]))
                && program.has_sure_arguments(node)
                && !program.may_be_shadowed(node, syntax.name(syntax.stripped(node)))
        };
        match self.evaluate(node, has_text) {
            Err(_) if self.is_lenient && stays_one_number() => Ok(vec![Size::any()]),
            sizes => sizes,
        }
    }

    /// The shapes of a `dim3` variable. An axis that is assigned by itself may meet any value of the others.
    fn shapes_of_variable(&self, name: NodeId) -> Result<Vec<Shape>, Obstacle> {
        let (mut wholes, mut axes) = (Vec::new(), <[Vec<Size>; 3]>::default());
        for change in self.program.changes(name)? {
            match change {
                (Part::At(Some(axis)), Access::Assigned(value)) if !self.feeds_itself(name, value) => {
                    axes[axis].extend(self.axis(value, true)?)
                }
                (Part::At(Some(axis)), Access::Assigned(_) | Access::Updated(_)) if self.is_lenient => {
                    axes[axis].push(Size::any())
                }
                (_, Access::Assigned(value)) if self.feeds_itself(name, value) => {
                    return Err(self.unknown(name));
                }
                (Part::Whole, Access::Assigned(value)) => wholes.push(self.shapes(value)),
                _ => return Err(self.unknown(name)),
            }
        }
        let with_axes = |whole: Shape| {
            combinations([0, 1, 2].map(|axis| [&whole[axis..=axis], &axes[axis][..]].concat()))
        };
        let shapes = union(union(wholes)?.into_iter().map(with_axes))?;
        if shapes.is_empty() { Err(self.unknown(name)) } else { Ok(shapes) }
    }
}

fn combinations([xs, ys, zs]: [Vec<Size>; 3]) -> Result<Vec<Shape>, Obstacle> {
    let row = |x: &Size, y: &Size| Ok(zs.iter().map(|z| [x.clone(), y.clone(), z.clone()]).collect());
    union(xs.iter().flat_map(|x| ys.iter().map(move |y| row(x, y))))
}

pub fn threads_of(shape: &Shape) -> Option<Size> {
    let mut factors = shape.iter().filter(|size| size.varies || size.value != 1).map(Size::grouped);
    let first = factors.next().unwrap_or(Size::number(1));
    factors.try_fold(first, |product, factor| product.apply("*", &factor))
}

impl<'a> Program<'a> {
    /// The shapes that a launch may give its grid, at index 0, or its blocks, at index 1.
    pub fn shapes(&self, family: &Family, launch: NodeId, index: usize) -> Result<Vec<Shape>, Obstacle> {
        self.configured(&Sizer::new(self, family), launch, index)
    }

    /// The shapes that a launch may give its blocks, with [`Size::any`] along each axis that is not known.
    pub fn partial_blocks(&self, family: &Family, launch: NodeId) -> Vec<Shape> {
        let mut sizer = Sizer::new(self, family);
        sizer.is_lenient = true;
        self.configured(&sizer, launch, 1).unwrap_or_else(|_| vec![[Size::any(), Size::any(), Size::any()]])
    }

    fn configured(&self, sizer: &Sizer<'_>, launch: NodeId, index: usize) -> Result<Vec<Shape>, Obstacle> {
        let (syntax, parts) = (self.syntax, self.configuration(launch));
        let part = *parts.get(index).ok_or("its launch is not understood")?;
        let is_apart = |&other: &NodeId| match (&syntax[other].span, &syntax[part].span) {
            (Some(a), Some(b)) => {
                other == part || a.range.end <= b.range.start || b.range.end <= a.range.start
            }
            _ => true,
        };
        sizer.refuel().shapes_of(part, parts.iter().all(is_apart))
    }

    /// A bound on the blocks of some launches, whose text is valid at the family's first declaration.
    pub fn bound(&self, family: &Family, launches: &[NodeId]) -> Result<Bound, Obstacle> {
        let threads = |launch: NodeId, aliases| {
            let mut sizer = Sizer::new(self, family);
            sizer.aliases = aliases;
            let product = |shape: &Shape| threads_of(shape).ok_or("it is too large".to_owned());
            self.configured(&sizer, launch, 1)?.iter().map(product).collect::<Result<Vec<_>, _>>()
        };
        // Where every launch takes its block from the same template argument, each instance gets its own bound.
        if self.is_template(family) && self.declaring(family.root).len() == 1 {
            let each: Result<Vec<_>, _> =
                launches.iter().map(|&launch| threads(launch, self.aliases(family, launch))).collect();
            if let Some(bound) = each
                .ok()
                .map(|each| each.concat())
                .filter(|all| all.iter().all(|size| size.varies))
                .map(Bound::of)
                && bound.sizes.len() == 1
            {
                return Ok(Bound { is_for_each_instance: true, ..bound });
            }
        }
        let all = union(launches.iter().map(|&launch| threads(launch, Vec::new())));
        all.map(Bound::of).map_err(|cause| format!("has a block size that is not known: {cause}"))
    }

    pub fn template_parameters(&self, family: &Family) -> Vec<NodeId> {
        let children = self.syntax[family.definition].children.iter().copied();
        children.filter(|&child| self.syntax[child].kind == Kind::TemplateParameter).collect()
    }

    /// The template arguments of a launch, as the name of the launched instance gives them.
    pub fn template_arguments(&self, launch: NodeId) -> Vec<&'a str> {
        let kernel = self
            .module
            .launches
            .iter()
            .find(|known| known.node == Some(launch))
            .and_then(|launch| launch.kernel);
        let list =
            kernel.and_then(|instance| self.module[instance].name.split_once('<')?.1.strip_suffix('>'));
        let mut depth = 0;
        let is_separator = move |letter: char| {
            depth += i32::from("<(".contains(letter)) - i32::from(">)".contains(letter));
            letter == ',' && depth == 0
        };
        list.into_iter().flat_map(|list| list.split(is_separator)).map(str::trim).collect()
    }

    /// Pairs a launch's template arguments with their parameters, as long as each argument is one token.
    fn aliases(&self, family: &Family, launch: NodeId) -> Vec<Alias> {
        let syntax = self.syntax;
        let callee = syntax.stripped(syntax[launch].children[0]);
        let Some((file, name)) =
            self.plain_token(callee).filter(|name| self.text.token(name.0, name.1 + 1) == "<")
        else {
            return Vec::new();
        };
        let values = self.template_arguments(launch);
        let places = (name + 2..)
            .step_by(2)
            .take_while(|&index| matches!(self.text.token(file, index + 1), "," | ">"));
        let alias = |((index, parameter), value): ((usize, NodeId), &str)| {
            let is_there = |&node: &NodeId| self.place(node) == Some((file, self.text.start(file, index)));
            let argument = syntax[callee].children.iter().copied().find(is_there)?;
            let (ty, parameter) = (syntax.type_of(parameter), syntax.name(parameter).to_owned());
            let is_wide =
                matches!(ty.kind, TypeKind::Integer { .. }) && ty.bytes >= Some(4) && !parameter.is_empty();
            (is_wide && Some(integer_argument(value)?) == syntax[argument].value)
                .then_some(Alias { argument, parameter })
        };
        let is_variadic = self
            .header(family.definition)
            .is_none_or(|span| self.text.tokens(&span).any(|token| token == "..."));
        places
            .zip(self.template_parameters(family))
            .zip(values)
            .filter_map(alias)
            .filter(|_| !is_variadic)
            .collect()
    }
}

/// The value of a demangled template argument, such as `32` or `(unsigned int)32`.
pub fn integer_argument(text: &str) -> Option<i64> {
    text.rsplit(')').next()?.trim_end_matches(['u', 'l']).parse().ok()
}
