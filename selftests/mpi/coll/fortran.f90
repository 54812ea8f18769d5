! SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
!
! weft takes the collectives of Fortran's bindings, also where ranks or the two
! ends of a request are in different languages.
module support
  use iso_c_binding
  implicit none

  interface
    integer(c_int) function spy_collectives() bind(c)
      import
    end function
    subroutine mixed_allreduce(total) bind(c)
      import
      integer(c_int) :: total
    end subroutine
    integer(c_int) function mixed_iallreduce(total) bind(c)
      import
      integer(c_int), asynchronous :: total
    end function
    subroutine mixed_wait(handle) bind(c)
      import
      integer(c_int), value :: handle
    end subroutine
  end interface

contains

  ! Each step makes one collective.
  subroutine step(name, right)
    character(*), intent(in) :: name
    logical, intent(in) :: right
    integer, save :: steps = 0

    steps = steps + 1
    if (spy_collectives() /= steps .or. .not. right) then
      print '(2a)', 'FAIL ', name
      error stop
    end if
    print '(2a)', 'ok ', name
  end subroutine

  subroutine with_mpi(rank, ranks)
    use mpi
    integer, intent(in) :: rank, ranks
    integer, volatile :: total
    integer :: request, error
    logical :: last

    total = 1
    if (mod(rank, 2) == 0) then
      call mixed_allreduce(total)
    else
      call MPI_Allreduce(MPI_IN_PLACE, total, 1, MPI_INTEGER, MPI_SUM, &
                         MPI_COMM_WORLD, error)
    end if
    call step('ranks in both languages', total == ranks)

    total = 2
    request = mixed_iallreduce(total)
    call MPI_Wait(request, MPI_STATUS_IGNORE, error)
    call step('a request from C', total == 2 * ranks)

    total = 3
    call MPI_Iallreduce(MPI_IN_PLACE, total, 1, MPI_INTEGER, MPI_SUM, &
                        MPI_COMM_WORLD, request, error)
    call mixed_wait(request)
    call step('a request that C waits for', total == 3 * ranks)

    call MPI_Allreduce(rank == ranks - 1, last, 1, MPI_LOGICAL, MPI_LOR, &
                       MPI_COMM_WORLD, error)
    call step('logical', last)
  end subroutine

  subroutine with_mpi_f08(rank, ranks)
    use mpi_f08
    integer, intent(in) :: rank, ranks
    integer, volatile :: gathered(ranks * (ranks - 1) / 2)
    integer :: own(ranks), counts(ranks), displs(ranks), i, j
    complex(kind(1d0)) :: wave
    type(MPI_Request) :: request

    wave = (1, 2)
    call MPI_Allreduce(MPI_IN_PLACE, wave, 1, MPI_DOUBLE_COMPLEX, MPI_SUM, &
                       MPI_COMM_WORLD)
    call step('complex', abs(wave - ranks * (1, 2)) < 1d-9)

    own = rank
    counts = [(i, i = 0, ranks - 1)]
    displs = counts * (counts - 1) / 2
    call MPI_Iallgatherv(own, rank, MPI_INTEGER, gathered, counts, displs, &
                         MPI_INTEGER, MPI_COMM_WORLD, request)
    call MPI_Wait(request, MPI_STATUS_IGNORE)
    call step('unequal counts', &
              all(gathered == [((i, j = 1, i), i = 0, ranks - 1)]))
  end subroutine
end module

program fortran
  use mpi_f08
  use support
  implicit none
  integer :: rank, ranks

  call MPI_Init()
  call MPI_Comm_rank(MPI_COMM_WORLD, rank)
  call MPI_Comm_size(MPI_COMM_WORLD, ranks)
  call with_mpi(rank, ranks)
  call with_mpi_f08(rank, ranks)
  call MPI_Finalize()
end program
