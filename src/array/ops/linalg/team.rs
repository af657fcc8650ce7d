//! Compiling the kernels of linear algebra, which all build on `numbers.cl` and `team.cl`.

use std::ops::RangeInclusive;

use crate::array::codegen::args::Args;
use crate::array::codegen::launcher::{Launcher, WARP};
use crate::array::codegen::params::{Declarations, In, InOut, Out, Parameter};
use crate::array::{Array, DType, Executor, Kind, Result};

/// The most rows of a panel that one work-item holds. A team's are counted in 16 bits.
const MOST_HELD_ROWS: usize = 32;

/// A stack with any strides. In C, `GO_TO(name, matrix)` moves to one of its matrices, and
/// `AT(name, row, column)` is an element of that.
pub struct Strided<Role>(pub Role);

/// A parameter that may have an array.
pub trait Role {
    fn array(&self) -> Option<&Array>;
}

macro_rules! roles {
    ($($role:ident),*) => {$(
        impl Role for $role<'_> {
            fn array(&self) -> Option<&Array> {
                Some(self.0)
            }
        }
    )*};
}
roles!(In, Out, InOut);

impl<R: Role> Role for Option<R> {
    fn array(&self) -> Option<&Array> {
        self.as_ref()?.array()
    }
}

impl<'a, R: Role + Parameter<'a>> Parameter<'a> for Strided<R> {
    fn declare(name: &str, element: &str, to: &mut Declarations) {
        R::declare(name, element, to);
        for axis in ["matrix", "row", "column"] {
            isize::declare(&format!("{name}_{axis}"), "", to);
        }
    }

    fn pass(&self, args: &mut Args<'a>) -> Result<()> {
        self.0.pass(args)?;
        let strides = self.0.array().map_or(&[][..], |array| array.layout().strides());
        (0..3).try_for_each(|axis| strides.get(axis).unwrap_or(&0).pass(args))
    }
}

/// Macros for a kernel's source.
type Defines<'a> = &'a [(&'a str, usize)];

/// A kernel that gives each matrix to a team: a work-group, or one work-item.
pub struct TeamKernel {
    launcher: Launcher,
    is_solo: bool,
}

/// A kernel whose team holds a panel of up to this many rows and columns in registers.
pub struct Holder {
    pub launcher: Launcher,
    pub rows: usize,
    pub columns: usize,
}

impl Executor<'_> {
    /// A kernel with `ROWS` rows for each work-item and as many `COLUMNS` as fit, if that is one of
    /// `widths`. Its team suits matrices of this `height`, of which a panel has `rows`.
    pub(super) fn holder<'a, P: Parameter<'a>>(
        &self,
        (name, text): (&str, &str),
        dtype: DType,
        defines: Defines,
        [height, rows]: [usize; 2],
        widths: RangeInclusive<usize>,
    ) -> Result<Option<Holder>> {
        if self.works_alone(height) || self.group_size(WARP) < WARP {
            return Ok(None);
        }
        let team = self.team_with_an_item_for_each(height);
        let each = rows.div_ceil(team).next_power_of_two();
        let columns = (self.tuning().linalg_panel_bytes / dtype.size() / each).min(*widths.end());
        if !widths.contains(&columns) || !columns.is_power_of_two() || each > MOST_HELD_ROWS {
            return Ok(None);
        }
        let defines = [defines, &[("ROWS", each), ("COLUMNS", columns)]].concat();
        let launcher = self.linalg_launcher::<P>(name, (dtype, &defines), text, Some(team))?;
        Ok((launcher.width == team).then_some(Holder { launcher, rows: each * team, columns }))
    }

    /// A kernel that gives each matrix to a crew, which has a work-item for each of up to `COLUMNS`
    /// rows, if the device can run that for matrices of this `size`. With it comes the crew's size.
    pub(super) fn small_launcher<'a, P: Parameter<'a>>(
        &self,
        (name, text): (&str, &str),
        dtype: DType,
        defines: Defines,
        size: usize,
    ) -> Result<Option<(Launcher, usize)>> {
        if self.is_cpu() {
            return Ok(None);
        }
        let crew = size.next_power_of_two();
        let team = crew.max(WARP);
        let own = [("LARGEST_CREW", crew), ("COLUMNS", size.next_multiple_of(8).min(crew))];
        let defines = [defines, &own].concat();
        let launcher = self.linalg_launcher::<P>(name, (dtype, &defines), text, Some(team))?;
        Ok((launcher.width == team).then_some((launcher, crew)))
    }

    /// The kernel `name` of `text`, in which each work-item works alone.
    pub(super) fn solo_launcher<'a, P: Parameter<'a>>(
        &self,
        name: &str,
        dtype: DType,
        defines: Defines,
        text: &str,
    ) -> Result<Launcher> {
        self.linalg_launcher::<P>(name, (dtype, defines), text, None)
    }

    /// The kernel `name` of `text`, with a team that suits matrices of this many rows.
    pub(super) fn team_kernel<'a, P: Parameter<'a>>(
        &self,
        name: &str,
        (dtype, defines): (DType, Defines),
        text: &str,
        rows: usize,
    ) -> Result<TeamKernel> {
        let tuning = self.tuning();
        let team = match rows {
            _ if self.works_alone(rows) => None,
            rows if rows <= tuning.linalg_small_team => Some(tuning.linalg_small_team),
            _ => Some(tuning.group_width),
        };
        self.kernel_for_teams::<P>(name, (dtype, defines), text, team)
    }

    /// The same for teams of up to this size, or for lone work-items.
    pub(super) fn kernel_for_teams<'a, P: Parameter<'a>>(
        &self,
        name: &str,
        form: (DType, Defines),
        text: &str,
        team: Option<usize>,
    ) -> Result<TeamKernel> {
        let launcher = self.linalg_launcher::<P>(name, form, text, team)?;
        Ok(TeamKernel { launcher, is_solo: team.is_none() })
    }

    /// The size of a team that has a work-item for each of `rows`, or else of the largest.
    pub(super) fn team_with_an_item_for_each(&self, rows: usize) -> usize {
        let tuning = self.tuning();
        let fitting = [WARP, tuning.linalg_small_team].into_iter().find(|&team| rows <= team);
        self.group_size(fitting.unwrap_or(tuning.group_width))
    }

    /// Whether to update all of a block after each panel of `width` columns. That takes fewer
    /// launches than halving it, and more trips through memory.
    pub(super) fn suits_steps(&self, rows: usize, columns: usize, width: usize) -> bool {
        !self.is_cpu() && rows.saturating_mul(columns) / width <= self.tuning().linalg_step_elements
    }

    /// Whether one work-item takes a matrix of this many rows.
    pub(super) fn works_alone(&self, rows: usize) -> bool {
        self.is_cpu() || rows <= self.tuning().linalg_solo_rows
    }

    /// A kernel for work-groups that are teams of up to this size, or for lone work-items.
    pub(super) fn linalg_launcher<'a, P: Parameter<'a>>(
        &self,
        name: &str,
        (dtype, defines): (DType, Defines),
        text: &str,
        team: Option<usize>,
    ) -> Result<Launcher> {
        let widest = team.unwrap_or(self.tuning().linalg_solo_width);
        self.launcher(name, &(dtype, defines, team.is_some()), widest, |source, width| {
            let (real, value) = (source.ty(dtype.real()), source.ty(dtype));
            source.push(&format!("typedef {real} real_t;\ntypedef {value} value_t;"));
            source.push(&format!("typedef {real}2 pair_t;\ntypedef {real}16 wide_t;"));
            source.define("COMPLEX", dtype.kind() == Kind::Complex);
            source.define("DOUBLE", dtype.needs_fp64());
            source.define("HAS_VECTORS", self.is_cpu());
            source.define("TEAM", if team.is_some() { width } else { 1 });
            defines.iter().for_each(|&(name, value)| source.define(name, value));
            self.write_warps(source, if team.is_some() { width } else { 1 });
            source.parameters::<P>();
            source.push(include_str!("numbers.cl"));
            source.push(include_str!("team.cl"));
            source.push(text);
            Ok(())
        })
    }

    /// Launches a team for each of `count` matrices.
    ///
    /// # Safety
    /// As for [`launch_groups`](Self::launch_groups).
    pub(super) unsafe fn launch_teams<'a>(
        &self,
        kernel: &TeamKernel,
        count: usize,
        parameters: &impl Parameter<'a>,
    ) -> Result<()> {
        let groups = if kernel.is_solo { count.div_ceil(kernel.launcher.width) } else { count };
        // SAFETY: the caller vouches for the kernel.
        unsafe { self.launch_groups(&kernel.launcher, groups, parameters) }
    }
}
